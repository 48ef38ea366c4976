#!/bin/sh
# Process 1 of the virtual machine. The kernel's command line gives $screen, $network and $systemd.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

mkdir -p /dev/shm /run/user
mount -t tmpfs -o mode=1777 shm /dev/shm
install -d -m 700 -o user -g user /run/user/1000
install -d -m 1777 /tmp/.X11-unix
hostname desktop

# QEMU reuses source ports, and waits 6 s to try again when one still lingers in TIME_WAIT.
no_lingering='echo 0 >/proc/sys/net/ipv4/tcp_max_tw_buckets'
modprobe virtio_net
ip link set lo up
ip link set eth0 up
if [ "${systemd:-}" = on ]; then
    # Tasks set up firewalls, so the address that the host calls lies in a namespace beyond them.
    ip netns add host
    ip link add link eth0 name host0 netns host type macvlan
    ip netns exec host sh -ec "
        ip address add 10.0.2.15/24 dev host0; ip link set host0 up; $no_lingering"
    ip address add 10.0.2.16/24 dev eth0
else
    ip address add 10.0.2.15/24 dev eth0
    eval "$no_lingering"
fi
rm -f /etc/resolv.conf
if [ "${network:-}" = on ]; then
    ip route add default via 10.0.2.2
    echo 'nameserver 10.0.2.3' >/etc/resolv.conf
fi

# The kernel's own boot id is fixed once read, and every clone would share it.
cat /proc/sys/kernel/random/boot_id >/run/boot_id

cd /opt/desktop
set -- /usr/bin/python3 -BES -m vmcontrol.backends.libvirt.inside.root "${screen:?}"
if [ "${systemd:-}" = on ]; then
    exec ./boot-systemd "$@"
fi
exec "$@"
