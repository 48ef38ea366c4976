#!/bin/sh
# Runs as root in every new image, before its recipe's commands.
set -eu

useradd --uid 1000 --comment User --shell /bin/bash --groups sudo user
install -d -o user -g user /home/user
# The public tasks give sudo this password. No agent is told it, so none is asked for.
echo user:password | chpasswd
echo 'user ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
chmod 440 /etc/sudoers.d/user

# Deskcraft's own code comes on a second disk at each boot, so an upgrade needs no new image.
cat >/usr/sbin/deskcraft-init <<'INIT'
#!/bin/sh
tar -xf /dev/vdb -C / && exec /opt/desktop/boot
INIT
chmod 755 /usr/sbin/deskcraft-init

# The builder sets later times back to its start, which would leave the cache out of date.
find -L /usr/share/fonts /usr/local/share/fonts -type d -exec touch --date=2000-01-01 {} +
fc-cache --system-only --force
