"""A pack's index files, such as OSWorld's `test_small.json`, which list tasks' names by domain."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

from evaluations.catalog import library
from evaluations.models import Pack, Task
from evaluations.packs import PackError
from evaluations.packs.discovery import may_be_task
from evaluations.packs.errors import quote
from evaluations.packs.jsontext import JsonError, parse_json
from evaluations.packs.limits import MAX_JSON_BYTES
from evaluations.text import counted

Index = list[tuple[str, str]]
"""Each task's domain and name."""


def indexes(pack: Pack) -> dict[str, Index]:
    """By their files' names without `.json`, or by their paths where two have one name."""
    tasks = list(pack.tasks.only("key", "path", "domain", "status"))
    task_files, known = {task.path for task in tasks}, {(task.domain, task.name) for task in tasks}
    found = {}
    with library.open_assets(pack) as files:
        for path in (each for each in files if may_be_task(each) and each not in task_files):
            with suppress(JsonError):
                index = _parse(files.read(path, MAX_JSON_BYTES + 1))
                if not known.isdisjoint(index):
                    found[PurePosixPath(path)] = index
    stems = [path.stem for path in found]
    return {str(path) if stems.count(path.stem) > 1 else path.stem: found[path] for path in found}


def choose(pack: Pack, subset: str) -> list[Task]:
    """The tasks of one of the pack's index files, or else of the one at that path."""
    own = indexes(pack)
    index = own.get(subset) or own.get(subset.removesuffix(".json")) or _read(pack, subset, own)
    # Of namesakes in one domain, the one whose key is its name comes last, and so wins.
    tasks = sorted(pack.tasks.all(), key=lambda task: task.key == task.name)
    by_name = {(task.domain, name): task for task in tasks for name in (task.name, task.key)}
    if unknown := [f"{domain}/{name}" for domain, name in index if (domain, name) not in by_name]:
        raise PackError(
            f"{subset} lists {counted(len(unknown), 'task')} that {pack} lacks, "
            f"such as {quote(unknown[0])}."
        )
    return sorted({by_name[entry] for entry in index}, key=lambda task: task.key)


def _read(pack: Pack, path: str, own: dict[str, Index]) -> Index:
    try:
        with Path(path).open("rb") as file:
            index = _parse(file.read(MAX_JSON_BYTES + 1))
    except OSError:
        choices = f"Its index files are {', '.join(own)}." if own else "It has none."
        raise PackError(f"{pack} has no index file {quote(path)}. {choices}") from None
    except JsonError as error:
        raise PackError(f"{path}: {error}") from None
    if not index:
        raise PackError(f'{path}: an index lists names by domain, as in {{"os": ["copy-file"]}}.')
    return index


def _parse(content: bytes) -> Index:
    """Empty for JSON that is something else."""
    data = parse_json(content)
    if not isinstance(data, dict):
        return []
    index = []
    for domain, names in data.items():
        if not isinstance(names, list) or not all(isinstance(name, str | int) for name in names):
            return []
        index += [(domain, str(name)) for name in names]
    return list(dict.fromkeys(index))
