"""Reading a JSON column of many rows, most of which hold the same few values."""

import json
from functools import cache
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast


class _ParsedOnce(TextField):
    def __init__(self) -> None:
        super().__init__()
        self._parse = cache(json.loads)

    def from_db_value(self, value: str, *_: object) -> Any:
        return self._parse(value)


def shared_json(column: str) -> Cast:
    """For `values_list`. Rows with equal values share one object, so do not change it."""
    return Cast(column, _ParsedOnce())
