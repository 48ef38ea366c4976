from django import template
from django.template import RequestContext

from evaluations.models import Study
from frontend import navigation

register = template.Library()
_STATE_TONES = {"running": "good", "paused": "warning", "draft": "agent"}


@register.simple_tag(takes_context=True)
def site_menus(context: RequestContext) -> navigation.Menus:
    return navigation.menus(context.request)


@register.simple_tag(takes_context=True)
def current_place(context: RequestContext) -> navigation.Place | None:
    return navigation.place_of(context.request)


@register.simple_tag(takes_context=True)
def study_in_address(context: RequestContext) -> Study | None:
    return navigation.study_in_address(context.request)


@register.simple_tag(takes_context=True)
def study_tabs(context: RequestContext, study: Study) -> list[navigation.Link]:
    return navigation.study_tabs(context.request, study)


@register.filter
def state_tone(study: Study) -> str:
    return _STATE_TONES.get(study.state, "quiet")
