"""A study's preview, progress and raters, and the buttons on them."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_http_methods, require_safe

from evaluations.models import Study
from evaluations.studies import (
    enrolment,
    languages,
    launch,
    lifecycle,
    progress,
    purging,
    scheduler,
    withdrawal,
)
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.preview import preview
from evaluations.studies.queue import rater_shortage, work_reports

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CONFIRMED = ("cancel", "close")
_ON_RATERS_PAGE = ("invite", "revoke")


class StudyPages(admin.ModelAdmin[Study]):
    def get_urls(self) -> list[URLPattern]:
        confirmable = require_http_methods(["GET", "HEAD", "POST"])
        pages: dict[str, tuple[str, Callable[..., HttpResponse]]] = {
            "overview": ("overview/", require_safe(self.overview)),
            "raters": ("raters/", require_safe(self.raters)),
            "withdraw": ("raters/<int:place_id>/", confirmable(self.withdraw)),
            "act": ("do/<slug:action>/", confirmable(self.act)),
        }
        guard = self.admin_site.admin_view
        ours = [
            path(f"<int:pk>/{route}", guard(view), name=f"evaluations_study_{name}")
            for name, (route, view) in pages.items()
        ]
        return ours + super().get_urls()

    def overview(self, request: HttpRequest, pk: int) -> HttpResponse:
        study = self._study(request, pk)
        if study.state != Study.State.DRAFT:
            under_way = study.state in lifecycle.UNDER_WAY
            now = progress.progress(study)
            short = rater_shortage.shortages(study) if under_way else []
            return self._page(request, study, "progress", now=now, under_way=under_way, short=short)
        try:
            planned = preview(study)
        except StudyRefusedError as refusal:
            return self._page(request, study, "preview", refusal=refusal)
        staffing = planned.staffing()
        few = any(each.missing for each in staffing)
        return self._page(request, study, "preview", plan=planned, staffing=staffing, short=few)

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
            scheduler.feed()
        elif action in _CONFIRMED:
            left = study.assignments.filter(status__in=scheduler.UNFINISHED).count()
            return self._page(request, study, "end", action=action, left=left)
        page = "raters" if action in _ON_RATERS_PAGE else "overview"
        return redirect(f"admin:evaluations_study_{page}", pk)

    def _study(self, request: HttpRequest, pk: int, *, to_change: bool = False) -> Study:
        may = self.has_change_permission if to_change else self.has_view_permission
        if not may(request):
            raise PermissionDenied
        return get_object_or_404(Study, pk=pk)

    def _page(self, request: HttpRequest, study: Study, page: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {
            "opts": self.opts,
            "study": study,
            "title": study.name,
            "may_change": self.has_change_permission(request),
        }
        return TemplateResponse(request, f"admin/evaluations/study/{page}.html", context)


_PLAIN: dict[str, tuple[Callable[[Study], None], str]] = {
    "pause": (lifecycle.pause, "Paused. Work that has started goes on."),
    "resume": (lifecycle.resume, "The study is running again."),
    "cancel": (lifecycle.cancel, "The study is cancelled."),
    "close": (lifecycle.close, "The study is closed."),
    "invite": (enrolment.renew_invitation, "Here is the link. No earlier one works."),
    "revoke": (enrolment.revoke_invitation, "The link no longer works. Those who joined stay."),
}


def _perform(action: str, study: Study, request: HttpRequest) -> str:
    if action in _PLAIN:
        write, said = _PLAIN[action]
        write(study)
        return said
    if action == "launch":
        launch.launch_study(study, request.POST.get("fingerprint", ""))
        return "The study is launched."
    if action == "excuse":
        count = work_reports.excuse_practice(study)
        return f"{count:,} rater{pluralize(count)} can go on without the practice."
    if action == "retry":
        count = lifecycle.retry_errors(study)
    elif action == "reopen":
        task = request.POST.get("task", "")
        count = lifecycle.reopen_broken(study, int(task[:18]) if task.isdecimal() else None)
    else:
        raise Http404
    return f"{count:,} assignment{pluralize(count, ' is,s are')} back in the queue."
