"""Pages, sockets and the remote agents' API in one ASGI application."""

import gc
import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "deskcraft.settings")
pages = get_asgi_application()

# These need the apps to be loaded.
from evaluations.sessions.remote.tokens import PREFIX  # noqa: E402
from frontend.body_limit import limited  # noqa: E402
from frontend.json_requests import Message, Receive, Send  # noqa: E402
from frontend.remote_api import remote_api  # noqa: E402
from frontend.routing import sockets  # noqa: E402


async def http(scope: Message, receive: Receive, send: Send) -> None:
    if scope["path"].startswith(PREFIX):
        await remote_api(scope, receive, send)
    else:
        await limited(pages, scope, receive, send)  # type: ignore[arg-type]


application = ProtocolTypeRouter({"http": http, "websocket": sockets})

# By default, searching for garbage takes half the time of a long trace, and stops every socket.
gc.freeze()
gc.set_threshold(50_000)
