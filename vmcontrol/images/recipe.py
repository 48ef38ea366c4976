"""Reading a recipe: a short TOML file that says what goes into an image."""

import hashlib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from vmcontrol.actions import describe_problems
from vmcontrol.naming import is_name

_BUNDLED = Path(__file__).with_name("recipes")
_MAX_BYTES = 2**20
_DESKTOP_FACTS = (
    "acceleration",
    "build",
    "image",
    "machine",
    "network",
    "reset",
    "started_from",
    "system",
)
"""A session's record has these keys beside the downloads' names."""

Package = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.-]+([=/][\w.+:~-]+)?$")]
Requirement = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*([=<>~!]=?[\w.*]+)?$")]
Target = Annotated[str, Field(pattern=r"^/[^\x00\n]*[^/\x00\n]$")]
Command = Annotated[str, Field(pattern=r"^[^\x00]*$")]
DownloadName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,62}$")]
MemoryMiB = Annotated[int, Field(ge=512, le=2**20)]
Cpus = Annotated[int, Field(ge=1, le=128)]


class RecipeError(ValueError):
    """The recipe cannot be used. The message names the file and the cause."""


class Download(BaseModel):
    """Something that Debian lacks: where it comes from, and where it goes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    url: str = Field(default="", pattern=r"^https?://\S+$")
    file: Path | None = None
    conda: str = Field(default="", pattern=r"^[a-z0-9_][a-z0-9_.-]*$")
    """A package of conda-forge."""
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)] = ""
    version: str = Field(default="", max_length=100)
    unpack: Target = ""
    """The folder for an archive, less its one top folder, or for a conda environment."""
    path: Target = ""
    """Where the file goes as it is."""
    install: bool = False
    """It is a .deb, to install with its dependencies."""
    run: tuple[Command, ...] = ()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(map(bool, (self.url, self.file, self.conda))) != 1:
            raise ValueError("give one of url, file and conda")
        if sum(map(bool, (self.unpack, self.path, self.install))) != 1:
            raise ValueError("give one of unpack, path and install")
        if self.url and not self.sha256:
            raise ValueError("a url needs its sha256")
        if self.conda and (self.sha256 or not (self.version and self.unpack)):
            raise ValueError("a conda package needs version and unpack, and takes no sha256")
        return self

    def digest(self) -> str:
        """Of its bytes, wherever they come from."""
        return self.sha256 or (checksum(self.file) if self.file else self.conda)


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    description: str = ""
    packages: tuple[Package, ...] = ()
    python: tuple[Requirement, ...] = ()
    """Pure Python packages, which the host's pip fetches without their dependencies."""
    files: dict[Target, Path] = {}
    """Paths in the image, and the host's files to put there."""
    downloads: dict[DownloadName, Download] = {}
    run: tuple[Command, ...] = ()
    """Shell commands, run as root in the image once the packages and files are there."""
    memory_mib: MemoryMiB = 2048
    cpus: Cpus = 2
    disk_gib: int = Field(default=16, ge=4, le=2048)

    @model_validator(mode="after")
    def _hides_no_fact(self) -> Self:
        if taken := [name for name in self.downloads if name in _DESKTOP_FACTS]:
            raise ValueError(
                f"a download cannot be named {taken[0]}, which sessions record already"
            )
        return self

    def disk_digest(self) -> str:
        """Of all that shapes the disk."""
        digest = hashlib.sha256(repr((sorted(self.packages), self.run, self.disk_gib)).encode())
        digest.update(" ".join(sorted(self.python)).encode())
        for target, source in sorted(self.files.items()):
            with source.open("rb") as file:
                digest.update(target.encode() + hashlib.file_digest(file, "sha256").digest())
        for name, each in self.downloads.items():
            place = (each.unpack, each.path, each.install)
            digest.update(repr((name, each.digest(), each.version, place, each.run)).encode())
        return digest.hexdigest()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def bundled_recipes() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.toml"))


def load_recipe(name_or_path: str, folders: Sequence[Path] = ()) -> Recipe:
    """A TOML file's path, or the name of a recipe in `folders` or among the bundled ones."""
    return _load(_find(name_or_path, Path(), folders), folders, ())


def _find(name_or_path: str, relative_to: Path, folders: Sequence[Path]) -> Path:
    if name_or_path.lower().endswith(".toml") and "\0" not in name_or_path:
        return (relative_to / name_or_path).resolve()
    known = {path.stem: path for folder in (_BUNDLED, *folders) for path in folder.glob("*.toml")}
    if name_or_path not in known:
        raise RecipeError(
            f"there is no recipe {name_or_path[:80]!r}: "
            f"give a .toml file, or one of {', '.join(sorted(known))}"
        )
    return known[name_or_path].resolve()


def _load(path: Path, folders: Sequence[Path], children: tuple[Path, ...]) -> Recipe:
    if path in children:
        raise RecipeError(f"{path}: it extends itself")
    fields = _read_toml(path)
    if not is_name(path.stem):
        raise RecipeError(f"{path}: its name is the image's, so use only a-z, 0-9 and the hyphen")
    extends = fields.pop("extends", None)
    if "name" in fields or not isinstance(extends, str | None):
        cause = "name: the file's name is the image's" if "name" in fields else "extends: no name"
        raise RecipeError(f"{path}: {cause}")
    dropped = []
    if isinstance(listed := fields.get("downloads"), dict):
        dropped = [name for name, entry in listed.items() if entry is False]
        fields["downloads"] = {name: listed[name] for name in listed if name not in dropped}
    try:
        own = Recipe.model_validate({"name": path.stem, **fields})
    except ValidationError as error:
        raise RecipeError(f"{path}: {describe_problems(error)}") from None
    files = {target: path.parent / source for target, source in own.files.items()}
    downloads = {
        name: each.model_copy(update={"file": each.file and path.parent / each.file})
        for name, each in own.downloads.items()
    }
    sources = (*files.values(), *(each.file for each in downloads.values() if each.file))
    if missing := [str(source) for source in sources if not source.is_file()]:
        raise RecipeError(f"{path}: there is no file {missing[0]}")
    parent = Recipe(name="")
    if extends:
        # A recipe that takes a bundled one's name may still extend it.
        beside = [path.parent] if path.parent != _BUNDLED.resolve() else []
        search = () if extends == path.stem else (*folders, *beside)
        parent = _load(_find(extends, path.parent, search), folders, (*children, path))
    if unknown := [name for name in dropped if name not in parent.downloads]:
        raise RecipeError(f"{path}: downloads: there is no {unknown[0][:80]!r} to drop")
    inherited = {name: each for name, each in parent.downloads.items() if name not in dropped}
    return parent.model_copy(
        update={
            "description": own.description,
            **own.model_dump(exclude_unset=True),
            "packages": tuple(dict.fromkeys(parent.packages + own.packages)),
            "python": tuple(dict.fromkeys(parent.python + own.python)),
            "files": parent.files | files,
            "downloads": inherited | downloads,
            "run": parent.run + own.run,
        }
    )


def _read_toml(path: Path) -> dict[str, Any]:
    import chardet  # Slow to load, and every worker loads this module.

    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise RecipeError(f"{path}: a recipe holds at most 1 MiB")
        found = chardet.detect(
            content, include_encodings=("utf-8", "utf-8-sig", "utf-16"), no_match_encoding="utf-8"
        )
        text = content.decode(found["encoding"] or "utf-8")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except OSError as error:
        raise RecipeError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RecipeError(f"{path}: it is not UTF-8 or UTF-16 text") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RecipeError(f"{path}: it is not valid TOML: {error}") from None
