from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from ninja import Router
from ninja.errors import HttpError

from frontend.api.common import researcher
from frontend.views.side_by_side import StillToJudgeError, difference_of, find_pair

router = Router(tags=["Results"])


@router.get("/compare/{uuid:a}/{uuid:b}")
def get_first_difference(request: HttpRequest, a: UUID, b: UUID) -> dict[str, Any]:
    """Where two sessions first differ in what was done."""
    try:
        return asdict(difference_of(*find_pair(researcher(request), a, b)))
    except StillToJudgeError:
        raise HttpError(403, "You are a rater of one of these, so its verdict is hidden.") from None
