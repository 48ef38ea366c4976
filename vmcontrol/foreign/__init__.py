"""Desktops that we did not make: any VNC server, and OSWorld's guest server on Linux with X11.

VNC gives only the pixels. Its input is not exact on every server: QEMU's drops fast keys and all
text outside ASCII, and lands the pointer a pixel off. So input, like everything else that OSWorld's
server lacks, is a short program that the server runs for us.
"""

from vmcontrol.foreign.desktop import ForeignDesktop
from vmcontrol.foreign.guest import ForeignGuest
from vmcontrol.foreign.remote_call import UnfitMachineError

__all__ = ["ForeignDesktop", "ForeignGuest", "UnfitMachineError"]
