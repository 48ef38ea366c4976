"""Starting a sandbox's processes."""

import json
import os
import select
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from vmcontrol.backends.sandbox import bubblewrap, image_root
from vmcontrol.backends.sandbox.cap import Cap, confine
from vmcontrol.backends.sandbox.folder import DesktopFolder
from vmcontrol.errors import DesktopError
from vmcontrol.guest.bundle import IMAGES_OWN
from vmcontrol.interfaces import DesktopSpec
from vmcontrol.processes import Process
from vmcontrol.proxy.control import needs_proxy

_START_SECONDS = 60
_MAX_LOG_BYTES = 65536
_NO_ACCESS = "Here root cannot mount, so set DESKCRAFT_VM_IMAGES to a folder that all may enter"


def launch(
    folder: DesktopFolder,
    spec: DesktopSpec,
    hidden: Sequence[Path],
    cap: Cap,
    tree: Path | None = None,
) -> None:
    """Return once the desktop is up. It does nothing lasting until `folder` records it.

    It runs the programs of an image's `tree`, or else the host's.
    """
    with ExitStack() as ours:
        with ExitStack() as theirs:
            info, info_writer = os.pipe()
            ours.callback(os.close, info)
            theirs.callback(os.close, info_writer)
            sockets = [theirs.enter_context(folder.listen(n)).fileno() for n in ("screen", "guest")]
            status = theirs.enter_context(folder.status.open("wb")).fileno()
            reports = (info, info_writer, status)
            starter = ours.enter_context(_spawn(spec, hidden, tree, cap, sockets, reports, theirs))
        assert starter.stdin
        assert starter.stdout
        # If either step fails, the sandbox has ended already, and its output says why.
        with suppress(json.JSONDecodeError, FileNotFoundError, ProcessLookupError, BrokenPipeError):
            init = Process.find(json.loads(_read_until(info, b"}"))["child-pid"])
            folder.record([init, init.parent()])
            confine(folder, init, cap)
            starter.stdin.write(b"\n")
        starter.stdin.close()
        log = _read_until(starter.stdout.fileno(), b"ready\n")
    if not log.endswith(b"ready\n"):
        cause = log.decode(errors="replace").strip()[-1000:] or "it gave no reason"
        if cause.startswith("unshare:"):
            cause += f". {_NO_ACCESS}"
        raise DesktopError(f"the desktop did not start: {cause}")


def _spawn(
    spec: DesktopSpec,
    hidden: Sequence[Path],
    tree: Path | None,
    cap: Cap,
    sockets: list[int],
    reports: tuple[int, int, int],
    cleanup: ExitStack,
) -> "subprocess.Popen[bytes]":
    # bubblewrap gets both ends of the pipe. Should we die, it would otherwise die of writing to
    # it, and leave its child waiting for ever.
    descriptors = [*sockets, *reports]
    _, info, status = reports

    def hand_over(content: bytes) -> str:
        descriptor = os.memfd_create("desktop")
        cleanup.callback(os.close, descriptor)
        os.pwrite(descriptor, content, 0)
        descriptors.append(descriptor)
        return str(descriptor)

    files, account = dict(bubblewrap.desktop_files()), bubblewrap.account()
    through: Sequence[str] = ()
    if tree:
        files = {path: content for path, content in files.items() if path not in IMAGES_OWN}
        seen_at, through, account = image_root.access(tree, account)
        arguments = [*bubblewrap.namespace_arguments(), *image_root.mounts(tree, seen_at, files)]
    else:
        arguments = bubblewrap.isolation_arguments(hidden)
    arguments += bubblewrap.desktop_arguments(cap.memory_mib, needs_proxy(spec.network))
    for path, content in files.items():
        mode = "0755" if content.startswith(b"#!") else "0644"
        arguments += ["--perms", mode, "--file", hand_over(content), path]
    arguments += ["--remount-ro", "/", "--info-fd", str(info), "--json-status-fd", str(status)]
    options = hand_over(b"".join(os.fsencode(argument) + b"\0" for argument in arguments))
    init = ["/usr/bin/python3", "-BES", "-m", "vmcontrol.backends.sandbox.init"]
    init += [f"{spec.width}x{spec.height}", *map(str, sockets), str(cap.processes)]
    # setsid forks, so the desktop is neither our child nor in our session.
    return subprocess.Popen(
        ["setsid", "--fork", *through, "bwrap", "--args", options, *init],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=descriptors,
        env=bubblewrap.HOST_ENVIRONMENT,
        cwd="/",
        umask=0o022,
        **account,
    )


def _read_until(pipe: int, mark: bytes) -> bytes:
    deadline = time.monotonic() + _START_SECONDS
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    data = b""
    while mark not in data and len(data) < _MAX_LOG_BYTES:
        if not poller.poll(max(0, deadline - time.monotonic()) * 1000):
            raise DesktopError(f"the desktop did not start in {_START_SECONDS} s")
        if not (more := os.read(pipe, 4096)):
            break
        data += more
    return data
