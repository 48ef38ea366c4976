"""A conda-forge package and all that it depends on, as an archive for an image."""

import asyncio
import hashlib
import tarfile
from pathlib import Path

from vmcontrol.files import draft_folder
from vmcontrol.images.progress import Report
from vmcontrol.images.qcow import ImageError
from vmcontrol.images.recipe import Download

# What Debian 12 offers, whatever this host has.
_SYSTEM = {"__glibc": "2.36", "__linux": "6.1", "__unix": "0"}


def environment(name: str, download: Download, cache: Path, report: Report) -> Path:
    """It is kept, so later builds have the same dependencies, and need no network for them."""
    spec = f"{download.conda}=={download.version}"
    kept = cache / f"conda-{hashlib.sha256(f'{spec} {download.unpack}'.encode()).hexdigest()}"
    if not kept.is_file():
        report(f"Fetching {name} from conda-forge", 0, 0)
        with draft_folder(cache) as draft:
            asyncio.run(_install(spec, draft, download.unpack))
            with tarfile.open(draft / "tar", "w") as tar:
                tar.add(draft / "prefix", "prefix")
            (draft / "tar").replace(kept)
    return kept


async def _install(spec: str, draft: Path, prefix_in_image: str) -> None:
    try:
        import rattler
    except ImportError:
        raise ImageError(
            f"{spec} comes from conda-forge, which needs py-rattler: "
            "run scripts/install-images, or `pip install 'deskcraft[images]'`"
        ) from None
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _SYSTEM.items()
    ]
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(draft / "index"),
            platforms=["linux-64", "noarch"],
            virtual_packages=system,
        )
        await rattler.install(
            records,
            draft / "prefix",
            cache_dir=draft / "packages",
            platform=rattler.Subdir("linux-64"),
            alternative_target_prefix=prefix_in_image,
            execute_link_scripts=False,  # They would run on the host.
            show_progress=False,
        )
    except Exception as error:  # Its errors have no common class.
        raise ImageError(f"cannot get {spec} from conda-forge: {str(error)[:1000]}") from error
