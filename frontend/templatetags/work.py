import secrets
from typing import Any

from django import template
from django.contrib.auth.models import AnonymousUser, User
from django.template import RequestContext

from evaluations.models import Assignment, Session
from evaluations.studies.queue import claims, inbox, work_reports
from frontend.views.lookup import person

register = template.Library()
register.filter(inbox.may_start_sessions)


@register.filter
def is_enrolled(user: User | AnonymousUser) -> bool:
    return isinstance(user, User) and inbox.is_enrolled(user)


@register.simple_tag
def click_token() -> str:
    """Two clicks on one page's Next button carry the same token, and so claim once."""
    return secrets.token_hex(16)


@register.inclusion_tag("frontend/parts/work_bar.html", takes_context=True)
def work_bar(context: RequestContext, work: Session | Assignment) -> dict[str, Any]:
    """The study's tools, over a session or a comparison."""
    rater = person(context.request)
    if not inbox.is_enrolled(rater):
        return {}
    own = work if isinstance(work, Session) and work.rater_id == rater.pk else None
    if isinstance(work, Session):
        claim = claims.held_by(rater, work)
    else:
        claim = claims.held(rater).filter(pk=work.pk).first()
    match = context.request.resolver_match
    return {
        "shown": True,
        "study": work.study,
        "claim": claim,
        "own": own if work.study else None,
        "is_practice": context.get("is_practice"),
        "is_console": match is not None and match.url_name == "console",
        "longest_note": work_reports.MAX_NOTE_CHARACTERS,
    }
