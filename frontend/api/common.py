"""What the API's routes share."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja import Field, Router, Schema
from ninja.errors import HttpError
from ninja.operation import Operation
from ninja.pagination import LimitOffsetPagination
from ninja.security import HttpBearer

from evaluations.accounts import tokens
from evaluations.accounts.people import is_researcher
from frontend.views.lookup import person

MOST_ITEMS = 500


class Paging(Schema):
    limit: Annotated[int, Field(ge=1, le=MOST_ITEMS)] = 100
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0


class Pages(LimitOffsetPagination):
    """Ninja's own lets through an offset that overflows the database's integers."""

    Input = Paging  # type: ignore[assignment]


class TokenAuth(HttpBearer):
    """No cookie counts here, so another site cannot act through a signed-in browser."""

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := tokens.owner_of(token):
            request.user = user
        return user


def refuse_unknown_parameters(router: Router) -> None:
    """Ninja ignores them, so a misspelt filter would be answered as if there were none."""
    for path in router.path_operations.values():
        for operation in path.operations:
            operation.view_func = _strict(operation)


def _strict(operation: Operation) -> Callable[..., Any]:
    view = operation.view_func
    known: dict[str, list[str]] = defaultdict(list)
    for model in operation.models:
        names = getattr(model, "__ninja_flatten_map__", model.model_fields)
        known[model.__ninja_param_source__] += names
    places = {"GET": known["query"]}
    if in_form := known["form"] + known["file"]:
        places |= {"POST": in_form, "FILES": in_form}

    @wraps(view)
    def answer(request: HttpRequest, **values: Any) -> Any:
        for place, names in places.items():
            if unknown := sorted(getattr(request, place).keys() - set(names)):
                where = "in its address" if place == "GET" else "in its form"
                takes = f"This route takes {', '.join(names) or 'none'} {where}."
                raise HttpError(400, f"{unknown[0][:200]}: there is no such parameter. {takes}")
        return view(request, **values)

    return answer


def researcher(request: HttpRequest, *permissions: str) -> User:
    """As in the admin: staff who hold any one of these permissions, if some are named."""
    user = person(request)
    if not is_researcher(user):
        raise HttpError(403, "This is for researchers.")
    if permissions and not any(user.has_perm(f"evaluations.{name}") for name in permissions):
        raise HttpError(403, f"This needs the permission {permissions[0]}.")
    return user


@contextmanager
def refusing(*kinds: type[Exception], status: int = 400) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise HttpError(status, str(error)) from None
