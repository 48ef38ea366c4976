"""What a recipe adds to its packages, as the hooks that mmdebstrap runs."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from vmcontrol.guest import bundle
from vmcontrol.images import archives, conda
from vmcontrol.images.progress import Report, cause_of
from vmcontrol.images.qcow import ImageError
from vmcontrol.images.recipe import Recipe
from vmcontrol.images.sources import Sources


def of_recipe(
    recipe: Recipe, work: Path, cache: Path, report: Report, sources: Sources
) -> list[str]:
    """All is fetched and checked now, so that a fault shows before the long part of the build."""
    downloads = _download_hooks(recipe, work, cache, report, sources)
    python = _python_hooks(recipe, work / "python")
    # As in a sandbox, the user owns whatever a recipe put into their home.
    commands = (*recipe.run, "chown -hR user:user /home/user")
    return [*python, *_file_hooks(recipe.files), *downloads, *map(in_image, commands)]


def in_image(script: str, *arguments: str) -> str:
    return f'chroot "$1" {shlex.join(["/bin/sh", "-ec", script, "sh", *arguments])}'


def _python_hooks(recipe: Recipe, fetched: Path) -> list[str]:
    """They are fetched on the host, whose pip knows the index, proxy and certificates to use."""
    if not recipe.python:
        return []
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    result = subprocess.run(
        [*pip, "--target", str(fetched), *recipe.python], capture_output=True, text=True
    )
    if result.returncode:
        raise ImageError(f"the image was not built:\n{cause_of(result.stderr.splitlines())}")
    folder = bundle.PYTHON_FOLDER
    return [
        in_image('mkdir -p "$1"', folder),
        shlex.join(["sync-in", str(fetched), folder]),
        in_image('chown -R root:root "$1" && chmod -R a+rX "$1"', folder),
    ]


def _file_hooks(files: Mapping[str, Path]) -> list[str]:
    hooks = []
    for target, source in files.items():
        hooks += [
            in_image('mkdir -p "$1"', str(Path(target).parent)),
            shlex.join(["upload", str(source), target]),
            in_image('chmod "$@"', "755" if source.stat().st_mode & 0o100 else "644", target),
        ]
    return hooks


def _download_hooks(
    recipe: Recipe, work: Path, cache: Path, report: Report, sources: Sources
) -> list[str]:
    from vmcontrol.images import downloads  # Its HTTP client is slow to load.

    hooks = []
    for name, download in recipe.downloads.items():
        cache.mkdir(exist_ok=True)
        if download.conda:
            file = conda.environment(name, download, cache, report)
        else:
            file = downloads.obtain(name, download, cache, report, sources)
        if download.unpack:
            report(f"Checking {name}", 0, 0)
            tar, inside = work / f"{name}.tar", "/tmp/download.tar"
            strip = archives.repack(file, tar, name)
            unpack = 'mkdir -p "$1" && tar -xf "$2" -C "$1" --strip-components="$3" && rm "$2"'
            hooks += _file_hooks({inside: tar})
            hooks.append(in_image(unpack, download.unpack, inside, str(strip)))
        elif download.install:
            _check_deb(name, file)
            inside = f"/tmp/{name}.deb"
            install = 'apt-get install --yes --no-install-recommends "$1" && rm "$1"'
            hooks += [*_file_hooks({inside: file}), in_image(install, inside)]
        else:
            hooks += _file_hooks({download.path: file})
        hooks += map(in_image, download.run)
    return hooks


def _check_deb(name: str, file: Path) -> None:
    if subprocess.run(["dpkg-deb", "--info", file], capture_output=True).returncode:
        raise ImageError(f"cannot install {name}: it is not a Debian package")
