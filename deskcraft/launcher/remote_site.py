"""Somewhere for a command's remote agents and pools to connect to."""

import contextlib
import socket
import threading
from collections.abc import Iterator

import uvicorn

from deskcraft import paths
from deskcraft.launcher.services import web_problems
from frontend.remote_api import remote_api


def serving() -> contextlib.AbstractContextManager[str]:
    """The address of the web server that is up, or else of one in this process."""
    port = _port_that_is_up()
    return contextlib.nullcontext(f"http://127.0.0.1:{port}") if port else own_site()


@contextlib.contextmanager
def own_site() -> Iterator[str]:
    """The remote agents' routes, in this process and on loopback. It outlasts any web server."""
    config = uvicorn.Config(
        remote_api,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="remote", daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def _port_that_is_up() -> int | None:
    try:
        port = int(paths.port_file().read_text())
    except (OSError, ValueError):
        return None
    return None if web_problems(port) else port
