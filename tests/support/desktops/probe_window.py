"""Runs inside a desktop: covers the screen, and logs the input it gets as lines of JSON.

    probe.py LOG [REACTION]

REACTION is what it does to the screen: see `react` and `animate`.
"""

import ctypes
import json
import os
import subprocess
import sys
import threading
import time
from ctypes import byref, c_char_p, c_int, c_long, c_uint, c_ulong, c_void_p
from pathlib import Path

KINDS = {2: "key_down", 3: "key_up", 4: "down", 5: "up", 6: "move"}
EXPOSE = 12
INPUT_AND_EXPOSURE = 1 | 2 | 4 | 8 | 64 | 1 << 15
OVERRIDE_REDIRECT = 1 << 9


class Event(ctypes.Structure):
    _fields_ = [
        ("type", c_int),
        ("header", c_ulong * 6),
        ("time", c_ulong),
        ("x", c_int),
        ("y", c_int),
        ("root", c_int * 2),
        ("state", c_uint),
        ("detail", c_uint),
        ("padding", c_long * 24),
    ]


x = ctypes.CDLL("libX11.so.6")
x.XOpenDisplay.restype = x.XDefaultGC.restype = c_void_p
x.XKeysymToString.restype = c_char_p
display = c_void_p(x.XOpenDisplay(None))
pen = c_void_p(x.XDefaultGC(display, 0))
size = x.XDisplayWidth(display, 0), x.XDisplayHeight(display, 0)
root = c_ulong(x.XDefaultRootWindow(display))
window = c_ulong(
    x.XCreateSimpleWindow(display, root, 0, 0, *size, 0, c_ulong(0), c_ulong(0xFFFFFF))
)
reaction = "".join(sys.argv[2:])


def paint(colour, width=100, height=100):
    x.XSetForeground(display, pen, c_ulong(colour))
    x.XFillRectangle(display, window, pen, 100, 100, width, height)
    x.XFlush(display)


def react(event):
    """Paint a red square after a click, having first worked or slept with nothing to show.

    A `timer` paints only after a click in the lower half, in the colour that its x names.
    """
    if reaction in ("compute", "starve"):
        deadline = time.monotonic() + 0.7
        while time.monotonic() < deadline:
            pass
    if reaction == "spawn":
        for _ in range(150):
            subprocess.run(["sh", "-c", "true"])
    if reaction in ("poll", "timer"):
        ctypes.CDLL(None).poll(None, 0, 300)
    if reaction == "ppoll":
        ctypes.CDLL(None).ppoll(None, 0, (c_long * 2)(0, 240_000_000), None)
    if reaction == "thread":
        (sleeper := threading.Thread(target=threading.Event().wait, args=[0.25])).start()
        sleeper.join()
    if reaction != "timer":
        paint(0xFF0000)
    elif event.y > size[1] // 2:
        paint(event.x)


def animate(frame):
    if reaction == "blink":
        paint(0xFFFFFF * (frame % 2), 2, 20)
    if reaction == "flash" or (reaction == "tick" and frame % 10 == 0):
        paint(frame)


def describe(event):
    entry = {"kind": KINDS[event.type], "at": [event.x, event.y], "time": event.time}
    if event.type in (2, 3):
        keysym = c_ulong()
        x.XLookupString(byref(event), None, 0, byref(keysym), None)
        entry["key"] = x.XKeysymToString(keysym).decode()
    return {**entry, "button": event.detail, "state": event.state}


def main():
    if reaction == "starve":
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    attributes = (c_ulong * 16)()
    attributes[11] = 1
    x.XChangeWindowAttributes(display, window, c_ulong(OVERRIDE_REDIRECT), attributes)
    x.XSelectInput(display, window, c_long(INPUT_AND_EXPOSURE))
    x.XMapWindow(display, window)
    event = Event()
    while event.type != EXPOSE:
        x.XNextEvent(display, byref(event))
    x.XSetInputFocus(display, window, 1, c_ulong(0))
    x.XSync(display, False)
    with Path(sys.argv[1]).open("a", buffering=1) as log:
        for frame in range(10**6):
            if reaction in ("blink", "flash", "tick"):
                animate(frame)
                time.sleep(float(os.environ.get("FRAME_SECONDS", 0.02)))
                continue
            x.XNextEvent(display, byref(event))
            if event.type in KINDS:
                print(json.dumps(describe(event)), file=log)
            if event.type == 4 and reaction:
                react(event)


main()
