"""The site's places and a study's tabs: which a person may open, and which one they are at."""

from dataclasses import dataclass
from typing import NamedTuple

from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse

from evaluations.accounts.people import is_researcher
from evaluations.admin.base import user_of
from evaluations.models import (
    Export,
    Host,
    Pack,
    Rating,
    Release,
    ResultImport,
    StoredAgent,
    Study,
    Task,
)
from evaluations.studies.queue.inbox import may_start_sessions
from evaluations.text import storable


@dataclass(frozen=True)
class Place:
    label: str
    page: str | type[Model]
    """The name of a route, or a model that the admin lists."""
    about: str = ""
    """What the admin's list says under its title."""
    when_empty: str = ""

    @property
    def url(self) -> str:
        if isinstance(self.page, str):
            return reverse(self.page)
        return reverse(f"admin:{self.page._meta.label_lower.replace('.', '_')}_changelist")


class Link(NamedTuple):
    label: str
    url: str
    is_current: bool = False


class Menus(NamedTuple):
    main: list[Link]
    more: list[Link]
    may_start: bool

    @property
    def is_in_more(self) -> bool:
        return any(link.is_current for link in self.more)


HOME = Place("Home", "home")
STUDIES = Place(
    "Studies",
    Study,
    "Tasks, agents and repeats, with their raters. A run is a study that has none.",
    "Design one here, or start a run with deskcraft run.",
)
MAIN = (
    HOME,
    STUDIES,
    Place("Sessions", "sessions"),
    Place("Results", "results"),
    Place("Findings", "findings"),
    Place("Compare", "compare"),
    Place(
        "Packs",
        Pack,
        "Sets of tasks. An upload under the same name makes the next version.",
        "Upload a zip of tasks, or run deskcraft pack import.",
    ),
    Place(
        "Agents",
        StoredAgent,
        "Models with their settings, and pools that your own machines serve.",
        "Store a model or a pool, and sessions and studies can choose it.",
    ),
    Place(
        "Exports",
        Export,
        "Sessions and ratings as datasets, for analysis or training.",
        "Choose a format and the sessions, and a worker writes the zip.",
    ),
)
MORE = (
    Place("Scanners", "scanners"),
    Place("Tasks", Task, "Every version of every pack’s tasks.", "They come with their pack."),
    Place("Imports", ResultImport),
    Place(
        "Skips and reports",
        Release,
        "Work that raters skipped, abandoned or reported as broken.",
        "A line appears when a rater gives work back.",
    ),
    Place("Fleet", Host),
    Place("People", User, "Researchers have staff status. Everybody else is a rater."),
    Place("Groups", Group, "A group gives its permissions to all its people.", "None is needed."),
    Place("API tokens", "tokens"),
)
_INBOX, _OWN_STUDIES = Place("Inbox", "inbox"), Place("Your studies", "enrolments")
_PASSWORD = Place("Your password", "admin:password_change")
_TABS_BY_ADDRESS = ("results", "findings", "admin:evaluations_export_add")


def may_view(request: HttpRequest, model: type[Model]) -> bool:
    allowed = admin.site.get_model_admin(model).get_model_perms(request)
    return bool(allowed.get("view") or allowed.get("change"))


def menus(request: HttpRequest) -> Menus:
    user = user_of(request)
    may_start, has_joined = may_start_sessions(user), user.enrolments.exists()
    inbox = [_INBOX] * (has_joined or not may_start or request.path == _INBOX.url)
    own = [_OWN_STUDIES] * has_joined
    if is_researcher(user):
        main, more = [*MAIN, *inbox], [*MORE, *own, *[_PASSWORD] * user.has_usable_password()]
    else:
        main, more = [*inbox, Place("Sessions", "home" if may_start else "sessions"), *own], []
    here = place_of(request) if more else None

    def links(places: list[Place]) -> list[Link]:
        return [
            Link(each.label, each.url, each == here if here else each.url == request.path)
            for each in places
            if isinstance(each.page, str) or may_view(request, each.page)
        ]

    return Menus(links(main), links(more), may_start)


def place_of(request: HttpRequest) -> Place | None:
    """Each of a study's tabs is under Studies, whichever page draws it."""
    if request.path.startswith(tuple(map(reverse, _TABS_BY_ADDRESS))) and study_in_address(request):
        return STUDIES
    if request.path in (HOME.url, reverse("admin:index")):
        return HOME
    inner = (place for place in (*MAIN, *MORE) if place != HOME)
    return next((place for place in inner if request.path.startswith(place.url)), None)


def study_in_address(request: HttpRequest) -> Study | None:
    """The one study that a researcher's page is narrowed to."""
    if "shown_study" not in vars(request):
        names = {storable(name) for name in request.GET.getlist("study") if name}
        is_one = len(names) == 1 and is_researcher(user_of(request))
        vars(request)["shown_study"] = is_one and Study.objects.filter(name__in=names).first()
    return vars(request)["shown_study"] or None


def study_page(name: str, study: Study) -> str:
    return reverse(f"admin:evaluations_study_{name}", args=[study.pk])


def narrowed(route: str, study: Study | None) -> str:
    return reverse(route, query={"study": study.name} if study else None)


def study_tabs(request: HttpRequest, study: Study) -> list[Link]:
    """A run has no raters, and a draft has sessions only if they were imported."""
    is_draft, is_run = study.state == Study.State.DRAFT, bool(study.run_key)
    has_sessions = not is_draft or study.own_sessions.exists()
    is_judged = not (is_draft or is_run) or Rating.objects.filter(session__study=study).exists()
    may_open, may_export = may_view(request, Study), request.user.has_perm("evaluations.add_export")
    tabs = [
        (may_open, "Design", study_page("change", study)),
        (may_open and not is_run, "Raters", study_page("raters", study)),
        (may_open, "Preview" if is_draft else "Progress", study_page("overview", study)),
        (has_sessions, "Results", narrowed("results", study)),
        (has_sessions, "Findings", narrowed("findings", study)),
        (may_open and is_judged, "Quality", study_page("quality", study)),
        (has_sessions and may_export, "Export", narrowed("admin:evaluations_export_add", study)),
    ]
    path = request.path.replace("/adjudication/", "/quality/")
    return [
        Link(label, url, path.startswith(url.partition("?")[0]))
        for is_shown, label, url in tabs
        if is_shown
    ]
