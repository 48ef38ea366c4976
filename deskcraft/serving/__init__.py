"""The lab's side of the remote agents' protocol. It needs no Django."""
