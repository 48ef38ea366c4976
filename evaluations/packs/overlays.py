"""Adding the files of a zip or a folder to a pack."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from evaluations.packs.errors import PackError
from evaluations.packs.files import PackFiles
from evaluations.packs.provenance import Provenance
from evaluations.packs.reader import PackContents, read_files


def apply_overlay(
    base: PackFiles, overlay: PackFiles, wanted: Iterable[str], provenance: Provenance
) -> PackContents:
    """`wanted` are the paths that the pack's tasks name, which show where the overlay starts."""
    if not list(overlay):
        raise PackError(f"{overlay.label}: the overlay holds no file")
    overlay = overlay.beneath(_find_root(overlay, {*base, *wanted}))
    contents = read_files(base.overlaid(overlay), rooted=True)
    return replace(contents, provenance=provenance.overlaid(set(overlay)))


def _find_root(overlay: PackFiles, known: set[str]) -> str:
    """Of the folders that wrap the whole overlay, the one under which most of it is known."""
    known_tops = {path.partition("/")[0] for path in known}
    wrapper = PurePosixPath(posixpath.commonpath([posixpath.dirname(path) for path in overlay]))

    def fit(folder: str) -> tuple[int, int]:
        paths = [path.removeprefix(f"{folder}/") for path in overlay]
        return (
            sum(path in known for path in paths),
            sum(path.partition("/")[0] in known_tops for path in paths),
        )

    return max(("/".join(each.parts) for each in [*reversed(wrapper.parents), wrapper]), key=fit)
