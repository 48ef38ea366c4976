#!/bin/sh
# Process 1 of the test disk: devices, DHCP, Xorg, a window manager and the guest server.
export PATH=/usr/sbin:/usr/bin
mkdir -p /dev/shm
mount -t tmpfs tmpfs /dev/shm
ip link set lo up
/lib/systemd/systemd-udevd --daemon
udevadm trigger --action=add
udevadm settle
ip link set eth0 up
udhcpc -i eth0 -q
Xorg :0 -noreset -nolisten tcp -s 0 -ac -extension GLX vt1 &

cd /home/user
export DISPLAY=:0 HOME=/home/user USER=user LANG=C.UTF-8 NO_AT_BRIDGE=1 GSETTINGS_BACKEND=memory
as_user="setpriv --reuid=1000 --regid=1000 --clear-groups"
# The server comes up before the window manager, as it may on a real image.
$as_user python3 -c '
import runpy, socket
runpy.run_path("/opt/plain_server.py")["serve"](socket.create_server(("", 5000)))' &
until $as_user openbox; do sleep 1; done &
wait
