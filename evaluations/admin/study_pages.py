"""A study's preview, progress and raters, and the buttons on them."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_safe

from evaluations.admin.base import PagesAdmin, Routes, get_or_post, require, user_of
from evaluations.analysis.outlook import Outlook
from evaluations.catalog import pools
from evaluations.models import Assignment, Study
from evaluations.studies import enrolment, languages, lifecycle, progress, purging, withdrawal
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.preview import preview
from evaluations.studies.queue import rater_shortage, work_reports
from evaluations.text import counted

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CONFIRMED = ("cancel", "close")
_ON_RATERS_PAGE = ("invite", "revoke")


class StudyPages(PagesAdmin[Study]):
    stylesheets = ("frontend/css/fleet.css", "evaluations/studies.css", "frontend/css/design.css")

    def routes(self) -> Routes:
        return {
            "overview": ("<int:pk>/overview/", require_safe(self.overview)),
            "raters": ("<int:pk>/raters/", require_safe(self.raters)),
            "withdraw": ("<int:pk>/raters/<int:place_id>/", get_or_post(self.withdraw)),
            "act": ("<int:pk>/do/<slug:action>/", get_or_post(self.act)),
        }

    def overview(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self._study(request, pk)
        if study.state != Study.State.DRAFT:
            under_way = study.state in Study.UNDER_WAY
            now = progress.Progress(study)
            short = rater_shortage.shortages(study) if under_way else []
            return self._page(request, study, "progress", now=now, under_way=under_way, short=short)
        try:
            planned = preview(study)
        except StudyRefusedError as refusal:
            return self._page(request, study, "preview", refusal=refusal)
        outlook = Outlook(planned, user_of(request))
        few = any(each.missing for each in outlook.staffing)
        pooled = (each for each in planned.frozen.agents.values() if each.is_pooled)
        absences = filter(None, (pools.why_absent(pools.need_of(each, pk)) for each in pooled))
        shown = {"plan": planned, "outlook": outlook, "short": few, "absences": list(absences)}
        return self._page(request, study, "preview", **shown)

    def raters(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self._study(request, pk)
        link = study.invitation and reverse("join", args=[study.invitation])
        return self._page(
            request,
            study,
            "raters",
            link=link and request.build_absolute_uri(link),
            is_local=urlsplit(request.build_absolute_uri()).hostname in _LOOPBACK,
            is_open=study.state in enrolment.OPEN_TO_RATERS,
            places=[(p, map(languages.name_of, p.languages)) for p in progress.roster(study)],
            consents=study.consent_texts.exclude(text="").order_by("-version"),
            always_said=enrolment.ALWAYS_SAID,
        )

    def withdraw(self, request: HttpRequest, pk: int, place_id: int) -> HttpResponse:
        study = self._study(request, pk, to_change=True)
        place = get_object_or_404(study.enrolments, pk=place_id)
        if request.method != "POST":
            count = withdrawal.sessions_of(place).count()
            return self._page(request, study, "withdraw", place=place, count=count)
        if "purge" not in request.POST:
            withdrawal.withdraw(place)
            messages.success(request, f"{place.rater} is withdrawn.")
        elif purging.purge(place):
            messages.success(request, f"The work of {place.rater} is deleted.")
        else:
            messages.info(request, "The purge will finish once the sessions that run now end.")
        return redirect("admin:evaluations_study_raters", pk)

    def act(self, request: HttpRequest, pk: int, action: str) -> HttpResponse:
        study = self._study(request, pk, to_change=True)
        if request.method == "POST":
            try:
                messages.success(request, _perform(action, study, request))
            except StudyRefusedError as refusal:
                messages.error(request, str(refusal))
        elif action in _CONFIRMED:
            left = study.assignments.filter(status__in=Assignment.UNFINISHED).count()
            return self._page(request, study, "end", action=action, left=left)
        page = "raters" if action in _ON_RATERS_PAGE else "overview"
        return redirect(f"admin:evaluations_study_{page}", pk)

    def _study(self, request: HttpRequest, pk: int, *, to_change: bool = False) -> Study:
        may = self.has_change_permission if to_change else self.has_view_permission
        require(may(request))
        return get_object_or_404(Study, pk=pk)

    def _page(self, request: HttpRequest, study: Study, name: str, **context: Any) -> HttpResponse:
        shared = {
            "study": study,
            "title": study.name,
            "may_change": self.has_change_permission(request),
        }
        return self.page(request, f"study/{name}", **shared | context)


_SAID = {
    "launch": "The study is launched.",
    "pause": "Paused. Work that has started goes on.",
    "resume": "The study is running again.",
    "cancel": "The study is cancelled.",
    "close": "The study is closed.",
}


def _perform(action: str, study: Study, request: HttpRequest) -> str:
    match action:
        case "invite":
            enrolment.renew_invitation(study)
            return "Here is the link. No earlier one works."
        case "revoke":
            enrolment.revoke_invitation(study)
            return "The link no longer works. Those who joined stay."
        case "excuse":
            count = work_reports.excuse_practice(study)
            return f"{counted(count, 'rater')} can go on without the practice."
        case "retry":
            count = lifecycle.command(study, "retry-errors")
        case "reopen":
            task = request.POST.get("task", "")
            count = lifecycle.command(study, action, int(task[:18]) if task.isdecimal() else None)
        case _ if action in _SAID:
            previewed = [request.POST.get("fingerprint", "")] if action == "launch" else []
            lifecycle.command(study, action, *previewed)
            return _SAID[action]
        case _:
            raise Http404
    return f"{count:,} assignment{pluralize(count, ' is,s are')} back in the queue."
