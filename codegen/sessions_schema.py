"""The JSON Schema of a line of `sessions.jsonl`, as the manual publishes it."""

from evaluations.exports.record import SCHEMA_FILE, schema_text


def files() -> dict[str, str]:
    return {f"docs/{SCHEMA_FILE}": schema_text()}
