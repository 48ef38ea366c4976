"""Where a pack's files came from, if that was a git repository."""

from collections.abc import Collection

from pydantic import BaseModel, ConfigDict

from evaluations.text import counted

MISSING_FILE_CODES = {"missing_gold", "missing_asset"}
IMPORT_THE_REPOSITORY = (
    "If the pack comes from a git repository, import its URL or a full clone: "
    "the history may hold the missing files."
)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Recovered(_Record):
    path: str
    """In the pack."""
    found_at: str
    """In the repository, at `commit`."""
    commit: str


class Unrecovered(_Record):
    path: str
    cause: str


class Provenance(_Record):
    url: str = ""
    commit: str = ""
    changed: int = 0
    """How many files were added, edited or removed since the commit, recovered ones aside."""
    absent: int = 0
    """How many of the commit's files this copy of the repository had no content for."""
    recovered: tuple[Recovered, ...] = ()
    unrecovered: tuple[Unrecovered, ...] = ()

    @property
    def summary(self) -> str:
        if not self.commit:
            return ""
        said = f"The pack is commit {self.commit[:12]} of {self.url or 'a git repository'}"
        said += f", with {counted(self.changed, 'file')} changed." if self.changed else "."
        if self.absent:
            said += f" The copy that was read lacked {counted(self.absent, 'file')} of that commit."
        if self.recovered:
            said += f" The history supplied {counted(len(self.recovered), 'missing file')}."
        return said

    def overlaid(self, paths: Collection[str]) -> "Provenance":
        """After these files were added or replaced."""
        if not self.commit:
            return self
        update = {
            "changed": self.changed + len(paths),
            "recovered": tuple(each for each in self.recovered if each.path not in paths),
            "unrecovered": tuple(each for each in self.unrecovered if each.path not in paths),
        }
        return self.model_copy(update=update)

    def as_json(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude_defaults=True)
