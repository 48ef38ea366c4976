"""Parquet files that `datasets` loads by split, with their images decoded."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from evaluations.exports.episodes import Episode, Row
from evaluations.exports.formats import ABOUT, Format
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.splits import Split

Columns = dict[str, tuple[Any, str]]
"""Each one's Arrow type and meaning."""
Rows = Callable[[Episode, PartialExport], Iterator[Row]]

TEXT, FLAG, COUNT, NUMBER = pa.string(), pa.bool_(), pa.int64(), pa.float64()
IMAGE = pa.struct({"bytes": pa.binary(), "path": TEXT})
MESSAGES = pa.list_(
    pa.struct({"role": TEXT, "content": pa.list_(pa.struct({"type": TEXT, "text": TEXT}))})
)
LABELS = pa.list_(pa.struct({"label": TEXT, "rater": TEXT, "made_by": TEXT}))
PROMPT: Columns = {
    "prompt": (MESSAGES, "The actions on offer, the screen's size, the story so far, the screen"),
    "prompt_made_by": (pa.list_(pa.list_(TEXT)), "Who made each part of each message"),
    "images": (pa.list_(IMAGE), "That one screen, at its own size"),
}
# Messages differ in their fields, and chat templates take a null field for one that is there.
OBJECTS = pa.list_(pa.json_())
NATIVE_PROMPT: Columns = {
    "prompt": (OBJECTS, "The messages that the agent's model was sent"),
    "tools": (OBJECTS, "The tools that the request offered"),
    "images": (pa.list_(IMAGE), "The prompt's images in order, as the model got them"),
}

_ABOUT_TYPES = {
    **dict.fromkeys(("score", "latest_score", "total_cost"), NUMBER),
    **dict.fromkeys(("assisted", "off_brief", "decides_trial", "usage_is_partial"), FLAG),
    "tokens": COUNT,
}
_PICTURES = {"image": {"_type": "Image"}, "images": [{"_type": "Image"}]}
_GROUP_ROWS, _GROUP_BYTES = 500, 16 << 20
_GROUPS_IN_A_FILE = 32
_READING = """python
from datasets import load_dataset

dataset = load_dataset("PATH/TO/THIS/FOLDER")
"""


def table_format(unit: str, columns: Columns, rows: Rows, limits: tuple[str, ...]) -> Format:
    features = {name: feature for name, feature in _PICTURES.items() if name in columns}
    schema = pa.schema(
        {name: kind for name, (kind, _) in columns.items()}
        | {name: _ABOUT_TYPES.get(name, TEXT) for name in ABOUT},
        # Without this, `datasets` gives an image as a dictionary of bytes.
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    return Format(
        write=partial(_write, schema, rows),
        names=("data",),
        unit=unit,
        reading=_READING,
        fields={name: meaning for name, (_, meaning) in columns.items()} | ABOUT,
        limits=limits,
    )


def picture(name: str | None, draft: PartialExport) -> Row | None:
    content = draft.image(name)
    return {"bytes": content, "path": name} if content else None


def _write(schema: Any, rows: Rows, episodes: Iterable[Episode], draft: PartialExport) -> None:
    with ExitStack() as stack:
        splits: dict[Split, _Shards] = {}
        for episode in episodes:
            split, count, left_out = episode.split, 0, draft.tally.rows_left_out.total()
            for row in rows(episode, draft):
                if split not in splits:
                    splits[split] = _Shards(draft, schema, split, stack.enter_context(ExitStack()))
                    draft.tally.tables["default"][split] = f"data/{split}-*.parquet"
                splits[split].add(row | episode.cells)
                count += 1
            draft.tally.count(episode, count)
            if not count and draft.tally.rows_left_out.total() > left_out:
                draft.tally.left_out["Such a session had only decisions that were left out."] += 1
        for shards in splits.values():
            shards.flush()
    if not splits:
        # Its columns, so that a reader finds no rows where it would find no dataset.
        draft.tally.tables["default"]["train"] = name = "data/train-00000.parquet"
        with draft.open(name) as file:
            ParquetWriter(file, schema).close()


@dataclass
class _Shards:
    """One split's files. A writer remembers each group of rows, so a file takes only so many."""

    draft: PartialExport
    schema: Any
    split: Split
    open_file: ExitStack

    def __post_init__(self) -> None:
        self._held: list[Row] = []
        self._bytes = self._groups = 0
        self._writer: Any = None

    def add(self, row: Row) -> None:
        self._held.append(row)
        pictures = row.get("images") or [row.get("image")]
        self._bytes += sum(len(each["bytes"]) for each in pictures if each)
        self._bytes += sum(len(each) for each in row.get("prompt", ()) if isinstance(each, str))
        if len(self._held) >= _GROUP_ROWS or self._bytes >= _GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._held:
            return
        shard, place = divmod(self._groups, _GROUPS_IN_A_FILE)
        if not place:
            self.open_file.close()
            name = f"data/{self.split}-{shard:05}.parquet"
            file = self.open_file.enter_context(self.draft.open(name))
            self._writer = self.open_file.enter_context(ParquetWriter(file, self.schema))
        # Arrow builds no list of JSON from Python's values, but it casts a list of text.
        plain = [f.with_type(pa.list_(TEXT)) if f.type == OBJECTS else f for f in self.schema]
        table = pa.Table.from_pylist(self._held, pa.schema(plain))
        self._writer.write_table(table.cast(self.schema))
        self._held, self._bytes = [], 0
        self._groups += 1
