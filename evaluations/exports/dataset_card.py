"""The dataset card: what an export holds, where it came from, and what to beware of."""

import json
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from django.utils import timezone

from evaluations.exports import FORMATS, trial_table
from evaluations.exports.formats import Format
from evaluations.exports.partial_export import Tally
from evaluations.exports.selection import Selection
from evaluations.exports.splits import SPLITS
from evaluations.text import counted

CARD_NAMES = ("README.md", "DATASET_CARD.md")
_TITLE = "# Deskcraft sessions"
_MOST_NAMED = 20
_SOURCES = {
    "study": "Studies",
    "pack": "Packs",
    "agent": "Agents",
    "user_kind": "Kinds of user",
    "latest_outcome": "Outcomes",
}
_LIMITS = (
    "Raters appear by pseudonym, but what they typed and what the screen showed are unchanged.",
    "A rater who withdraws later is not removed from this copy.",
    "In an `assisted` session a person drove the desktop or rewound it: its `outcome` is not "
    "the agent's own.",
    "No licence is stated. The terms of the tasks, the models' providers and the raters' consent "
    "apply.",
)


def is_card(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f"\n{_TITLE}".encode() in b"\n" + file.read(4096)


def card_text(name: str, written: Format, selection: Selection, tally: Tally) -> str:
    limits = [*written.limits, *_LIMITS]
    if selection.style == "native" and len(tally.sources.get("agent", ())) > 1:
        limits.insert(0, "It mixes the formats of several agents. `agent` tells them apart.")
    if not selection.secret_files:
        limits.append("A session that had secrets comes without its images and files.")
    if tally.missing_files:
        limits.append(f"Files that were gone from storage: {len(tally.missing_files):,}.")
    filters = selection.model_dump_json(exclude_defaults=True)
    lines = [
        *_front_matter(name, tally),
        f"{_TITLE}: {name}",
        "",
        f"Desktop agents at work on tasks, recorded by Deskcraft. {FORMATS[name]}",
        "",
        *_reading(written, tally),
        "",
        "`sha256sum -c SHA256SUMS` checks the files. An export without that list is incomplete.",
        "",
        "## Size",
        "",
        *_sizes(written, tally),
        "",
        "A task's key alone decides its split, so its repeats, versions and branches share one.",
        "",
        "## Fields",
        "",
        *_fields(written.fields),
        "",
        "## Trials",
        "",
        *_trials(selection, tally),
        "",
        "## Provenance",
        "",
        f"- Written by Deskcraft {version('deskcraft')} on {timezone.now():%Y-%m-%d}",
        f"- Filters: {'none' if filters == '{}' else _code(filters)}",
        *(f"- {_SOURCES[key]}: {_counted(names)}" for key, names in tally.sources.items()),
        "",
        "## Limits",
        "",
        *(f"- {limit}" for limit in limits),
    ]
    return "\n".join(lines) + "\n"


def _front_matter(name: str, tally: Tally) -> list[str]:
    lines = ["---", f"pretty_name: Deskcraft sessions ({name})", "tags: [agents, computer-use]"]
    if name == "jsonl" and not tally.read:
        # `datasets` cannot tell the columns of an empty file.
        lines += ["dataset_info:", "  features:", "  - {name: session, dtype: string}"]
    lines += ["configs:"] if tally.tables else []
    for number, (config, patterns) in enumerate(tally.tables.items()):
        lines += [f"- config_name: {config}", f"  default: {json.dumps(not number)}"]
        # `datasets` knows a cached folder only by its name and by these lines, not by its files.
        lines += [f"  description: Contents {tally.fingerprint[:16]}", "  data_files:"]
        for split in (each for each in SPLITS if each in patterns):
            lines += [f"  - split: {split}", f"    path: {patterns[split]}"]
    return [*lines, "---", ""]


def _reading(written: Format, tally: Tally) -> list[str]:
    if tally.rows.total() or "load_dataset" not in written.reading:
        return [f"```{written.reading.strip()}\n```"]
    streamed = written.reading.strip().removesuffix(")") + ", streaming=True)"
    return [
        "It has no rows, and `datasets` opens such a dataset only as a stream.",
        "",
        f"```{streamed}\n```",
    ]


def _sizes(written: Format, tally: Tally) -> list[str]:
    sizes = {
        str(split): (len(tally.tasks[split]), tally.sessions[split], tally.rows[split])
        for split in SPLITS
    }
    totals = [sum(column) for column in zip(*sizes.values(), strict=True)]
    return [
        f"| Split | Tasks | Sessions | {written.unit.capitalize()}s |",
        "|---|--:|--:|--:|",
        *(
            f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |"
            for name, counts in (*sizes.items(), ("all", totals))
        ),
        "",
        " ".join(
            [f"Sessions that matched the filters: {tally.read:,}.", *omissions(written, tally)]
        ),
    ]


def omissions(written: Format, tally: Tally) -> list[str]:
    """Why sessions that matched gave nothing, and why decisions gave no row."""
    reasons = tally.left_out + Counter({written.limits[0]: tally.unexplained})
    return [
        *(f"Left out {count:,}. {reason}" for reason, count in reasons.items()),
        *(
            f"Left out {counted(count, written.unit)}. {reason}"
            for reason, count in tally.rows_left_out.items()
        ),
    ]


def _trials(selection: Selection, tally: Tally) -> list[str]:
    results = tally.results
    return [
        f"Rates count trials, not sessions. `{trial_table.TRIALS_FILE}` has a row for each: "
        f"{results['passed']:,} passed, {results['failed']:,} failed, and {results[None]:,} "
        "without a result.",
        "The filters picked these by how they went or by id, so their rates are not the agents'."
        if selection.picks_sessions
        else "A `label`'s success rate is its passes over its trials that have a `result`.",
        "",
        *_fields(trial_table.COLUMNS),
    ]


def _fields(meanings: Mapping[str, str]) -> list[str]:
    rows = (f"| `{field}` | {meaning} |" for field, meaning in meanings.items())
    return ["| Field | Meaning |", "|---|---|", *rows]


def _counted(names: Counter[str]) -> str:
    shown = [f"{_code(name)} ({count:,})" for name, count in names.most_common(_MOST_NAMED)]
    more = len(names) - len(shown)
    return ", ".join([*shown, f"and {more:,} more"] if more else shown)


def _code(text: str) -> str:
    """Whatever a name holds, it stays text."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
