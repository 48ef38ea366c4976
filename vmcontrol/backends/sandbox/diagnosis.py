"""Finding out whether this machine can run sandboxes."""

import shutil
import subprocess
from pathlib import Path

from vmcontrol.backends.sandbox import bubblewrap
from vmcontrol.guest import bundle
from vmcontrol.interfaces import Diagnosis

# Looked for where there is no dpkg to ask.
_PROGRAMS = (
    "bwrap", "dbus-daemon", "lxterminal", "mousepad", "openbox", "pcmanfm", "python3", "setsid",
    "tint2", "wmctrl", "gio", "Xtigervnc",
)  # fmt: skip
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_REMEDY = (
    "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Allow them for bubblewrap, "
    "on the host even if this is a container: "
    "echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' "
    "| sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)
_NAMESPACE_REMEDY = (
    "Allow unprivileged user namespaces: sysctl user.max_user_namespaces must be above 0 and, "
    "where it exists, kernel.unprivileged_userns_clone must be 1. In a container, lift its "
    "seccomp, AppArmor and /proc masks."
)


def diagnose() -> list[Diagnosis]:
    return [_check_programs(), *([try_sandbox()] if _is_installed("bwrap") else [])]


def _check_programs() -> Diagnosis:
    subject = "Desktop programs"
    packages = ["bubblewrap", *bundle.packages()]
    if _is_installed("dpkg-query"):
        missing = _missing_packages(packages)
        wanted = missing
    else:
        missing = [program for program in _PROGRAMS if not _is_installed(program)]
        wanted = packages
    if not missing:
        return Diagnosis(subject, True, "all installed")
    remedy = f"sudo apt-get install --no-install-recommends {' '.join(wanted)}"
    return Diagnosis(subject, False, f"missing: {', '.join(missing)}", remedy)


def _missing_packages(packages: list[str]) -> list[str]:
    listing = subprocess.run(
        ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages],
        capture_output=True,
        text=True,
        env=bubblewrap.HOST_ENVIRONMENT,
    ).stdout.splitlines()
    # While apt is at work on something else, an installed package may be awaiting its triggers.
    present = {row.split()[0] for row in listing if " installed" in row or " triggers-" in row}
    return [package for package in packages if package not in present]


def try_sandbox() -> Diagnosis:
    subject = "Sandbox"
    try:
        probe = subprocess.run(
            ["bwrap", *bubblewrap.isolation_arguments(), "true"],
            capture_output=True,
            text=True,
            timeout=30,
            env=bubblewrap.HOST_ENVIRONMENT,
            cwd="/",
            **bubblewrap.account(),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Diagnosis(subject, False, str(error), _NAMESPACE_REMEDY)
    if probe.returncode == 0:
        return Diagnosis(subject, True, "bubblewrap can isolate a desktop")
    apparmor = _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1"
    remedy = _APPARMOR_REMEDY if apparmor else _NAMESPACE_REMEDY
    return Diagnosis(subject, False, probe.stderr.strip(), remedy)


def _is_installed(program: str) -> bool:
    return shutil.which(program, path=bubblewrap.HOST_ENVIRONMENT["PATH"]) is not None
