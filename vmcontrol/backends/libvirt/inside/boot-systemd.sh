#!/bin/sh
# Becomes systemd, which starts the image's services and then the command that is given here.
set -eu
units=/run/systemd/system
mkdir -p "$units" /etc/polkit-1/rules.d
cd /run/systemd
mkdir -p system.conf.d journald.conf.d timesyncd.conf.d

cat >"$units/desktop.service" <<UNIT
[Unit]
Description=The desktop
Wants=multi-user.target polkit.service
After=multi-user.target polkit.service
IgnoreOnIsolate=yes
RefuseManualStop=yes
FailureAction=poweroff-immediate

[Service]
# This socket refuses callers from another process namespace. Without it, systemctl uses the bus.
ExecStartPre=/bin/rm -f /run/systemd/private
ExecStart=$*
WorkingDirectory=/opt/desktop
NetworkNamespacePath=/run/netns/host
StandardOutput=file:/dev/console
OOMPolicy=continue
TasksMax=infinity
UNIT

mask() {
    for unit; do ln -s /dev/null "$units/${unit##*/}"; done
}
# Packages' upkeep would all fall due at once when restored memory is given the time.
mask /lib/systemd/system/*.timer e2scrub_reap.service
# The hardware never changes, nobody logs in at a console, and the image is up to date as built.
mask systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket \
    systemd-udev-trigger.service getty.target ldconfig.service systemd-sysusers.service \
    systemd-hwdb-update.service systemd-journal-catalog-update.service
# A session cannot outlast any of these.
mask reboot.target poweroff.target halt.target kexec.target sleep.target

# The desktop has a session bus of its own, and its process ids mean nothing to logind or polkit.
mask user@1000.service user-runtime-dir@1000.service
sed -i /pam_systemd/d /etc/pam.d/common-session
ln -sf true /usr/bin/pkttyagent
# As with sudo, no password is asked for.
cat >/etc/polkit-1/rules.d/00-user.rules <<'RULE'
polkit.addRule(function (action, subject) {
    if (subject.user == "user") return polkit.Result.YES;
});
RULE
usermod --append --groups systemd-journal user

printf '[Manager]\nDefaultTimeoutStartSec=5min\n' >system.conf.d/desktop.conf
printf '[Journal]\nStorage=volatile\nReadKMsg=no\n' >journald.conf.d/desktop.conf
# The host sets the clock, so no time server is called.
printf '[Time]\nFallbackNTP=\n' >timesyncd.conf.d/desktop.conf
# There is no adapter, but with this module the service can run.
modprobe --quiet bluetooth || true

# With no id, systemd would take this for a first boot and enable every unit.
tr -d - </run/boot_id >/etc/machine-id
mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
cd /
exec /lib/systemd/systemd --unit=desktop.service
