"""Process 1 of a test machine: the sandbox's desktop, with a VNC password and a plain server."""

import os
import runpy
import socket
import sys
import threading

from vmcontrol.guest.server import desktop_session

size, screen_socket, guest_socket, _ = sys.argv[1:]
if os.read(0, 1):
    x_server = desktop_session.start(size, int(screen_socket))
    serve = runpy.run_path("/opt/server/serve.py")["serve"]
    listener = socket.socket(fileno=int(guest_socket))
    threading.Thread(target=serve, args=(listener,), daemon=True).start()
    print("ready", flush=True)
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    desktop_session.end_with(x_server)
