"""Reading a recipe: a short TOML file that says what goes into an image."""

import hashlib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import chardet
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vmcontrol.actions import describe_problems
from vmcontrol.naming import is_name

_BUNDLED = Path(__file__).with_name("recipes")
_MAX_BYTES = 2**20

Package = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.-]+([=/][\w.+:~-]+)?$")]
Requirement = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*([=<>~!]=?[\w.*]+)?$")]
MemoryMiB = Annotated[int, Field(ge=512, le=2**20)]
Cpus = Annotated[int, Field(ge=1, le=128)]


class RecipeError(ValueError):
    """The recipe cannot be used. The message names the file and the cause."""


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    description: str = ""
    packages: tuple[Package, ...] = ()
    python: tuple[Requirement, ...] = ()
    """Pure Python packages, which the host's pip fetches without their dependencies."""
    files: dict[Annotated[str, Field(pattern=r"^/[^\x00\n]*[^/\x00\n]$")], Path] = {}
    """Paths in the image, and the host's files to put there."""
    run: tuple[Annotated[str, Field(pattern=r"^[^\x00]*$")], ...] = ()
    """Shell commands, run as root in the image once the packages and files are there."""
    memory_mib: MemoryMiB = 2048
    cpus: Cpus = 2
    disk_gib: int = Field(default=16, ge=4, le=2048)

    def disk_digest(self) -> str:
        """Of all that shapes the disk."""
        digest = hashlib.sha256(repr((sorted(self.packages), self.run, self.disk_gib)).encode())
        digest.update(" ".join(sorted(self.python)).encode())
        for target, source in sorted(self.files.items()):
            with source.open("rb") as file:
                digest.update(target.encode() + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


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
    try:
        own = Recipe.model_validate({"name": path.stem, **fields})
    except ValidationError as error:
        raise RecipeError(f"{path}: {describe_problems(error)}") from None
    files = {target: path.parent / source for target, source in own.files.items()}
    if missing := [str(source) for source in files.values() if not source.is_file()]:
        raise RecipeError(f"{path}: there is no file {missing[0]}")
    parent = Recipe(name="")
    if extends:
        # A recipe that takes a bundled one's name may still extend it.
        beside = [path.parent] if path.parent != _BUNDLED.resolve() else []
        search = () if extends == path.stem else (*folders, *beside)
        parent = _load(_find(extends, path.parent, search), folders, (*children, path))
    return parent.model_copy(
        update={
            "description": own.description,
            **own.model_dump(exclude_unset=True),
            "packages": tuple(dict.fromkeys(parent.packages + own.packages)),
            "python": tuple(dict.fromkeys(parent.python + own.python)),
            "files": parent.files | files,
            "run": parent.run + own.run,
        }
    )


def _read_toml(path: Path) -> dict[str, Any]:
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
