import json
from typing import Any

from django.db import models


class OrderedJSONField(models.TextField[Any, Any]):
    """JSON as text, since PostgreSQL's `jsonb` sorts keys and a checker may go by their order."""

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return value and json.loads(value)

    def to_python(self, value: Any) -> Any:
        return value

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)

    def get_prep_value(self, value: Any) -> str:
        return json.dumps(value)
