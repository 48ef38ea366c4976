"""The versions of what an image holds, for the record."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from vmcontrol.guest.bundle import PYTHON_FOLDER
from vmcontrol.guest.versions import debian_packages
from vmcontrol.images.recipe import Download


class Contents(BaseModel):
    system: str = "Debian 12"
    packages: dict[str, str] = {}
    """Debian's, and those of a recipe's .deb files."""
    python: dict[str, str] = {}
    conda: dict[str, str] = {}
    downloads: dict[str, str] = {}
    """By the recipe's name for each: its version, or else its checksum."""


def read_contents(root: Path, downloads: Mapping[str, Download]) -> Contents:
    wheels = (root / PYTHON_FOLDER.lstrip("/")).glob("*-*.dist-info")
    records = [
        json.loads(path.read_bytes())
        for download in downloads.values()
        if download.conda
        for path in sorted((root / download.unpack.lstrip("/")).glob("conda-meta/*.json"))
    ]
    return Contents(
        packages=debian_packages(root),
        python=dict(sorted(path.stem.rpartition("-")[::2] for path in wheels)),
        conda={record["name"]: record["version"] for record in records},
        downloads={name: _version(download) for name, download in downloads.items()},
    )


def _version(download: Download) -> str:
    if download.conda:
        return f"{download.conda} {download.version}"
    return download.version or f"sha256:{download.digest()[:12]}"
