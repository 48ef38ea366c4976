"""The folder of images.

Each is a folder with `image.json`. A built one also has a disk and a kernel for virtual machines,
and the same files as a tree for sandboxes.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vmcontrol.actions import describe_problems
from vmcontrol.files import draft_folder, locked, write_whole
from vmcontrol.guest.server.limits import PORT
from vmcontrol.guest.versions import program_versions
from vmcontrol.images import qcow
from vmcontrol.images.contents import Contents
from vmcontrol.images.qcow import ImageError
from vmcontrol.images.recipe import Cpus, MemoryMiB, bundled_recipes
from vmcontrol.interfaces import Software
from vmcontrol.naming import check_name, named_folders

DISK, KERNEL, INITRD = "base.qcow2", "kernel", "initrd"
TREE = "root"
_RECORD = "image.json"
_RETIRED = ".retired-"


class Image(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    description: str = ""
    boot: Literal["kernel", "bios", "uefi"] = "kernel"
    """A built image's kernel is started directly. A registered one boots by its firmware."""
    source: Path | None = None
    """A registered image's disk, which stays where it is and is never written to."""
    digest: str = ""
    """Of the recipe and the builder."""
    sizes: dict[str, int] = {}
    software: Software | None = None
    """What a built image was found to have."""
    contents: Contents | None = None
    """None for a registered image, and for one built by 0.3, which has no tree either."""
    memory_mib: MemoryMiB
    cpus: Cpus
    disk_bus: Literal["virtio", "sata"] = "virtio"
    port: int = Field(default=PORT, ge=1, le=65_535)
    added_at: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def is_built(self) -> bool:
        return self.source is None

    @property
    def build(self) -> str:
        """Tells apart two images of one name."""
        return f"{self.added_at:%Y%m%d-%H%M%S}" + (f"-{self.digest[:8]}" if self.digest else "")

    def facts(self) -> dict[str, str]:
        """For a session's record."""
        facts = {"image": self.name, "build": self.build}
        if not (held := self.contents):
            return facts
        return facts | {"system": held.system} | program_versions(held.packages, held.downloads)


class ImageStore:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()

    def folder(self, name: str) -> Path:
        return self.root / check_name(name, "an image")

    def names(self) -> list[str]:
        return named_folders(self.root)

    def get(self, name: str) -> Image:
        """Raises `ImageError` if it is missing, or its files are not those that were stored."""
        image = self._read(name)
        for path in self.files(image).values():
            if not path.is_file():
                raise self.damage(image, f"{path} is missing")
            if image.is_built and path.stat().st_size != image.sizes.get(path.name):
                raise self.damage(image, f"{path} has changed its size")
        return image

    def verify(self, name: str) -> Image:
        """`get`, and a check of the disk's structure and of the tree."""
        if (image := self.get(name)).contents:
            self.with_tree(name)
        try:
            qcow.check(self.files(image)[DISK])
        except ImageError as error:
            raise self.damage(image, str(error)) from None
        return image

    def with_tree(self, name: str) -> Image:
        """`get`, for a sandbox."""
        image = self.get(name)
        if not image.is_built:
            raise ImageError(f"the image {name!r} is an added disk, which only libvirt can run")
        if not image.contents:
            raise ImageError(
                f"the image {name!r} was built by an earlier Deskcraft, for virtual machines only. "
                f"For sandboxes, run `deskcraft image build {name}`, or build its recipe's file"
            )
        if not (programs := self.folder(name) / TREE / "usr/bin").is_dir():
            raise self.damage(image, f"{programs} is missing")
        return image

    @contextmanager
    def holding(self, name: str) -> Iterator[tuple[Image, Path]]:
        """The image and its tree, which stay in place meanwhile.

        To keep the tree for longer, take a shared lock on its `usr`.
        """
        self.with_tree(name)
        with locked(self.root, shared=True):
            yield self.with_tree(name), self.folder(name) / TREE

    def free_unused(self) -> None:
        """Delete the trees of replaced and removed images, once their last sandbox has ended."""
        for tree in self.root.glob(f"{_RETIRED}*"):
            with (
                suppress(OSError),  # It is in use or gone, or the folder is another account's.
                locked(tree / "usr", wait=False),
                draft_folder(self.root) as trash,
            ):
                tree.rename(trash / "old")

    def retired(self) -> int:
        """How many such trees are left."""
        return len(list(self.root.glob(f"{_RETIRED}*")))

    def files(self, image: Image) -> dict[str, Path]:
        if image.source:
            return {DISK: image.source}
        return {name: self.folder(image.name) / name for name in (DISK, KERNEL, INITRD)}

    def damage(self, image: Image, cause: str) -> ImageError:
        remedy = f"run `deskcraft image build --force {image.name}`"
        return ImageError(
            f"the image {image.name!r} is damaged: {cause}. "
            f"To mend it, {remedy if image.is_built else 'add it again'}"
        )

    def register(self, name: str, disk: Path, **settings: object) -> Image:
        """Add a qcow2 that boots by itself and runs OSWorld's guest server."""
        self.folder(name)
        if not disk.is_file():
            raise ImageError(f"there is no file {disk}")
        qcow.require_qcow2(disk.resolve())
        fields = {"boot": "bios", "memory_mib": 4096, "cpus": 2, **settings}
        try:
            image = Image.model_validate({**fields, "name": name, "source": disk.resolve()})
        except ValidationError as error:
            raise ImageError(describe_problems(error)) from None
        with draft_folder(self.root) as draft:
            return self.publish(image, draft)

    def publish(self, image: Image, draft: Path, files: Iterable[str] = ()) -> Image:
        """Make `draft` the image of that name. Running desktops keep the files that they have."""
        sizes = {name: (draft / name).stat().st_size for name in files}
        image = image.model_copy(update={"sizes": sizes})
        write_whole(draft / _RECORD, image.model_dump_json(indent=2))
        self._replace(image.name, draft)
        return image

    def update(self, image: Image) -> Image:
        write_whole(self.folder(image.name) / _RECORD, image.model_dump_json(indent=2))
        return image

    def remove(self, name: str) -> None:
        if not self.folder(name).is_dir():
            raise self._missing(name)
        self._replace(name, None)

    def _replace(self, name: str, draft: Path | None) -> None:
        folder = self.folder(name)
        with draft_folder(self.root) as trash, locked(self.root):
            if (folder / TREE / "usr").is_dir():
                (folder / TREE).rename(self.root / f"{_RETIRED}{name}{trash.name}")
            if folder.exists():
                folder.rename(trash / "old")
            if draft:
                draft.rename(folder)
        self.free_unused()

    def _read(self, name: str) -> Image:
        if not self.folder(name).is_dir():
            raise self._missing(name)
        record = self.folder(name) / _RECORD
        try:
            return Image.model_validate_json(record.read_bytes()).model_copy(update={"name": name})
        except (OSError, ValidationError):
            raise ImageError(
                f"the image {name!r} is damaged: {record} cannot be read. Build or add it again"
            ) from None

    def _missing(self, name: str) -> ImageError:
        if name in bundled_recipes():
            remedy = f"run `deskcraft image build {name}`"
            return ImageError(f"the image {name!r} is not built: {remedy}")
        known = ", ".join(self.names()) or "none"
        return ImageError(f"there is no image {name!r}. Images here: {known}")
