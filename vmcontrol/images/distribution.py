"""The Debian release that images are made of, and how this host reaches its packages."""

import re
import subprocess
from pathlib import Path

RELEASE = "bookworm"
KERNEL_PACKAGE = "linux-image-cloud-amd64"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

_FORMAT = "$(ORIGIN)\t$(RELEASE)\t$(REPO_URI)"


def sources(mirrors: str = "") -> list[str]:
    """Lines for apt. With none, mmdebstrap takes Debian's own servers.

    `mirrors` holds a mirror's address, and perhaps that of the security updates after it.
    Without it, a Debian host's own mirrors are used.
    """
    listing = ("apt-get", "indextargets", "--format", _FORMAT, "Identifier: Packages")
    addresses = mirrors.split() or debian_mirrors(_output(*listing))
    suites = ((RELEASE, f"{RELEASE}-updates"), (f"{RELEASE}-security",))
    return [
        f"deb [signed-by={KEYRING}] {address} {suite} main"
        for address, names in zip(addresses, suites, strict=False)
        for suite in names
    ]


def debian_mirrors(listing: str) -> list[str]:
    """The main mirror among apt's targets, then that of the security updates, if there are any."""
    rows = [line.split("\t") for line in listing.splitlines()]
    # A list of mirrors or a local folder is a file of the host's, which the image lacks.
    rows = [row for row in rows if len(row) == 3 and row[0] == "Debian" and row[2][:4] == "http"]
    main = [address for _, suite, address in rows if "-" not in suite][:1]
    security = [address for _, suite, address in rows if suite.endswith("-security")][:1]
    return main + security if main else []


def proxy_settings() -> str:
    """The lines of the host's apt configuration that name proxies."""
    pattern = r"^Acquire::https?::Proxy(?:::\S+)? .*\n"
    return "".join(re.findall(pattern, _output("apt-config", "dump"), re.MULTILINE | re.IGNORECASE))


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout
