"""The full-text search of each database, over the words of `SearchChunk`.

The database keeps its index in step with the rows, so deleting, copying and restoring them
need no further care.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from django.db import connection, connections, transaction
from django.db.models import Q
from django.db.models.expressions import RawSQL

from evaluations.store.search.words import Term

_CHUNKS = "evaluations_searchchunk"
_FTS = "evaluations_searchchunk_fts"

_ADD = f"INSERT INTO {_FTS} (rowid, words) VALUES (new.id, new.words);"
_DROP = f"INSERT INTO {_FTS} ({_FTS}, rowid, words) VALUES ('delete', old.id, old.words);"
_TRIGGERS = {"insert": _ADD, "delete": _DROP, "update": _DROP + _ADD}
_MERGE = f"INSERT INTO {_FTS} ({_FTS}) VALUES ('optimize')"

# The tokenizer `ascii` splits these words only at their spaces.
_SQLITE = (
    f"""CREATE VIRTUAL TABLE IF NOT EXISTS {_FTS} USING fts5(
        words, content={_CHUNKS}, content_rowid=id, tokenize=ascii, columnsize=0
    )""",
    *(
        f"CREATE TRIGGER IF NOT EXISTS {_FTS}_{act} AFTER {act} ON {_CHUNKS} BEGIN {body} END"
        for act, body in _TRIGGERS.items()
    ),
    f"INSERT INTO {_FTS} ({_FTS}) VALUES ('rebuild')",
)
# Not `to_tsvector`, which would split the words again, by the server's locale.
_POSTGRESQL = (
    """CREATE OR REPLACE FUNCTION deskcraft_vector(words text) RETURNS tsvector
    LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
        SELECT string_agg('''' || word || ''':' || place, ' ')::tsvector
        FROM unnest(string_to_array(words, ' ')) WITH ORDINALITY AS numbered(word, place)
    $$""",
    f"""ALTER TABLE {_CHUNKS}
    ADD COLUMN vector tsvector GENERATED ALWAYS AS (deskcraft_vector(words)) STORED""",
    f"CREATE INDEX {_CHUNKS}_gin ON {_CHUNKS} USING gin (vector)",
)
_IS_INSTALLED = {
    "sqlite": f"SELECT 1 FROM sqlite_master WHERE name = '{_FTS}_insert'",
    "postgresql": f"SELECT 1 WHERE to_regclass('{_CHUNKS}_gin') IS NOT NULL",
}


def install(using: str, **_: Any) -> None:
    """Also runs after each migration: SQLite drops a table's triggers to alter it."""
    database = connections[using]
    with database.cursor() as cursor:
        cursor.execute(_IS_INSTALLED[database.vendor])
        if cursor.fetchone() or _CHUNKS not in database.introspection.table_names(cursor):
            return
        with transaction.atomic(using):
            for statement in _SQLITE if database.vendor == "sqlite" else _POSTGRESQL:
                cursor.execute(statement)


def holding(terms: Sequence[Term]) -> Q:
    """The sessions that hold them all. No word has a character that could act as an operator."""
    if connection.vendor == "sqlite":
        queries = [f'"{" ".join(term.words)}"' + "*" * term.is_prefix for term in terms]
        found = f"id IN (SELECT rowid FROM {_FTS} WHERE {_FTS} MATCH %s)"
    else:
        phrases = (" <-> ".join(f"'{word}'" for word in term.words) for term in terms)
        queries = [each + ":*" * term.is_prefix for each, term in zip(phrases, terms, strict=True)]
        # If it saw a common word, the planner would pass over the index and unpack every vector.
        found = "vector @@ (SELECT %s::tsquery)"
    each_term = [f"SELECT session_id FROM {_CHUNKS} WHERE {found}"] * len(terms)
    # The `OR` has PostgreSQL search once and hash the result, however few rows it expects.
    return Q(id__in=RawSQL(" INTERSECT ".join(each_term), queries)) | Q(id=None)


def drop_deleted_words() -> None:
    """SQLite only marks them as deleted, until it next merges its index."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute(_MERGE)


def drop_deleted_words_from(copy: Path) -> None:
    """The same in a SQLite file that nothing else has open."""
    with closing(sqlite3.connect(copy, isolation_level=None)) as database:
        if database.execute(_IS_INSTALLED["sqlite"]).fetchone():
            database.execute("PRAGMA secure_delete = ON")
            database.execute(_MERGE)
