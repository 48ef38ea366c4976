"""Every route and socket has a stated rule, and keeps to it for each kind of person."""

import asyncio
import io
import re
from fnmatch import fnmatch
from http.cookies import SimpleCookie

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.utils import timezone

from evaluations.accounts import tokens
from evaluations.models import Export, Scan, Scanner, Session, Tag, Upload
from evaluations.studies import enrolment
from frontend import routing
from tests.support.crawl import all_routes, routes_in
from tests.support.sessions.recorded import delivered, failed_check, milestones, record, working
from tests.support.sockets import Socket
from tests.support.studies import launched_study

PEOPLE = ("anonymous", "stranger", "assigned", "researcher")
"""The stranger is another study's rater."""
ANYONE = set(PEOPLE)
SIGNED_IN = {"stranger", "assigned", "researcher"}
ITS_VIEWERS = {"assigned", "researcher"}
ITS_RATER = {"assigned"}
RESEARCHERS = {"researcher"}
NOBODY = set()

SESSION = "sessions/<uuid:session_id>/"
COMPARISON = "comparisons/<int:pk>/"
API_SESSION = "api/v1/sessions/<uuidstr:session_id>"
STATED = [
    (ANYONE, "", ["healthz", "sign-in/", "sign-in/<str:token>/", "sign-out/"]),
    (ANYONE, "", ["join/<slug:token>/", "admin/login/", "admin/logout/"]),
    (ANYONE, "api/v1/", ["docs", "openapi.json"]),
    (NOBODY, "api/v1/", ["", "<path:rest>"]),
    (SIGNED_IN, "", ["", "sessions/", "inbox/", "inbox/state/", "next/", "studies/", "start/"]),
    (SIGNED_IN, "", ["tokens/", "api/v1/sessions"]),
    # These act on the caller's own claim, and answer the same whoever else holds one.
    (SIGNED_IN, SESSION, ["attend/", "give-back/"]),
    (SIGNED_IN, COMPARISON, ["attend/", "give-back/"]),
    (ITS_VIEWERS, SESSION, ["", "replay/", "trace/", "draft/", "download/", "replay.html"]),
    (ITS_VIEWERS, SESSION, ["screens/<int:seq>/", "motion/<int:seq>/", "branch/"]),
    (ITS_VIEWERS, SESSION, ["files/<int:seq>/<int:index>/", "thumbnails/<int:seq>/", "socket/"]),
    (ITS_VIEWERS, API_SESSION, ["", "/events", "/screens/<int:seq>", "/download"]),
    (ITS_RATER, SESSION, ["rate/", "off-brief/"]),
    (ITS_RATER, COMPARISON, ["", "<slug:side>/trace/", "<slug:side>/screens/<int:seq>/"]),
    (ITS_RATER, COMPARISON, ["<slug:side>/files/<int:seq>/<int:index>/"]),
    (ITS_RATER, "studies/<slug:name>/", ["consent/", "withdraw/"]),
    (RESEARCHERS, SESSION, ["seat/", "recheck/", "solution/", "fetched/<int:seq>/<int:index>/"]),
    (RESEARCHERS, SESSION, ["neighbours/"]),
    (RESEARCHERS, "results/", ["", "<slug:key>.<slug:style>", "<slug:key>/<int:column>/"]),
    (RESEARCHERS, "api/v1/", ["compare/<uuidstr:a>/<uuidstr:b>"]),
    (RESEARCHERS, "compare/", ["", "next/", "<uuid:a>/<uuid:b>/"]),
    (RESEARCHERS, "", ["findings/", "findings/moments/", "findings/tags/", f"{SESSION}findings/"]),
    (RESEARCHERS, "api/v1/", ["findings", "tags", "tags/<int:tag_id>/merge"]),
    (RESEARCHERS, API_SESSION, ["/findings", "/tags"]),
    # These take neither GET nor POST. The tests of findings try who may use them.
    (NOBODY, "", ["api/v1/tags/<int:tag_id>", f"{API_SESSION}/tags/<int:finding_id>"]),
    (NOBODY, API_SESSION, ["/reviewed"]),
    (RESEARCHERS, "", ["metrics", "exports/<int:pk>/download/"]),
    (RESEARCHERS, "api/v1/", ["agents", "report", "uploads/<int:upload_id>"]),
    (RESEARCHERS, "api/v1/packs", ["", "/<int:pack_id>/tasks", "/<int:pack_id>/trust"]),
    (RESEARCHERS, "api/v1/studies", ["", "/<slug:name>", "/<slug:name>/preview"]),
    (RESEARCHERS, "api/v1/studies", ["/<slug:name>/<command>", "/<slug:name>/design"]),
    (RESEARCHERS, "api/v1/studies", ["/<slug:name>/copy", "/<slug:name>/pilot"]),
    (RESEARCHERS, "api/v1/exports", ["", "/<int:export_id>", "/<int:export_id>/download"]),
    (
        RESEARCHERS,
        "scanners/",
        ["", "new/", "proposals/", "proposals/new/", "scans/<int:pk>/stop/"],
    ),
    (RESEARCHERS, "scanners/<int:pk>/", ["", "change/", "delete/", "scan/", "answers.csv"]),
    (RESEARCHERS, "api/v1/scanners", ["", "/<slug:name>", "/<slug:name>/answers"]),
    (RESEARCHERS, "api/v1/scanners/<slug:name>/", ["cost", "scans"]),
    (RESEARCHERS, "api/v1/scans/<int:scan_id>", ["", "/stop"]),
    (RESEARCHERS, "api/v1/tag-proposals", ["", "/cost"]),
    (RESEARCHERS, "api/v1/tag-proposals/<int:proposal_id>/", ["accept", "drop"]),
]
RULES = {prefix + route: rule for rule, prefix, routes in STATED for route in routes}
BODIES = {
    "api/v1/tags": lambda: as_json({"name": "new"}),
    "api/v1/tags/<int:tag_id>/merge": lambda: as_json({"into": "other"}),
    f"{API_SESSION}/tags": lambda: as_json({"name": "slow"}),
    "api/v1/packs": lambda: {"data": {"file": io.BytesIO(b"{}")}},
    "api/v1/studies": lambda: as_json({"name": "new", "packs": ["starter"], "agents": ["noop"]}),
    "api/v1/studies/<slug:name>/copy": lambda: as_json({"name": "again"}),
    "api/v1/studies/<slug:name>/pilot": lambda: as_json({}),
    "api/v1/exports": lambda: as_json({}),
    "api/v1/scanners": lambda: as_json({"name": "new", "question": "Why?", "model": "none"}),
    "api/v1/scanners/<slug:name>/cost": lambda: as_json({}),
    "api/v1/scanners/<slug:name>/scans": lambda: as_json({}),
    "api/v1/tag-proposals": lambda: as_json({"model": "none"}),
    "api/v1/tag-proposals/cost": lambda: as_json({"model": "none"}),
    "api/v1/tag-proposals/<int:proposal_id>/accept": lambda: as_json({}),
}


def as_json(data):
    return {"data": data, "content_type": "application/json"}


ROUTES = all_routes()
# The rule for all the rest of the admin is RESEARCHERS.
ADMIN = {route for route in ROUTES if route.startswith("admin/")} - RULES.keys()
SOCKETS = set(routes_in(routing.routes))


class World:
    def __init__(self):
        self.study, (assigned,) = launched_study(raters=["assigned"])
        enrolment.renew_invitation(self.study)
        _, (stranger,) = launched_study("elsewhere", raters=["stranger"])
        researcher = User.objects.create_superuser("researcher")
        self.people = {"stranger": stranger, "assigned": assigned, "researcher": researcher}
        events = [*working(), milestones(), delivered({"a.txt": b"a"}), *failed_check()]
        self.session, other = (record(assigned, events) for _ in range(2))
        Session.objects.update(study=self.study)
        comparison = self.study.assignments.create(
            kind="comparison",
            task=other.task,
            subject=self.session,
            other=other,
            rater=assigned,
            status="done",
            done_at=timezone.now(),
        )
        export = Export.objects.create(format="jsonl", user=researcher)
        scanner = Scanner.objects.create(name="pilot")
        scan = Scan.objects.create(config={"name": "reader"})
        self.values = {
            "scan_id": scan.pk,
            "proposal_id": scan.proposals.create(name="loops", examples=[]).pk,
            "session_id": self.session.id,
            "pack_id": other.task.pack_id,
            "upload_id": Upload.objects.create(user=researcher, heard_at=timezone.now()).pk,
            "export_id": export.pk,
            "tag_id": Tag.objects.create(name="slow").pk,
            "name": "pilot",
            "command": "pause",
            "side": "a",
            "a": self.session.id,
            "b": other.id,
            "key": "success",
            "style": "csv",
        }
        self.by_route = {
            "comparisons/*": {"pk": comparison.pk},
            "exports/*": {"pk": export.pk},
            "scanners/*": {"pk": scanner.pk},
            "scanners/scans/*": {"pk": scan.pk},
            "admin/evaluations/study/*": {"pk": self.study.pk, "object_id": self.study.pk},
            "join/*": {"token": self.study.invitation},
            "*/screens/*": {"seq": 8},
            "*/thumbnails/*": {"seq": 8},
            "*/motion/*": {"seq": 8},
            "*/files/*": {"seq": 10, "index": 0},
            "*/fetched/*": {"seq": 12, "index": 0},
        }
        self._headers = {"anonymous": {}}
        for name, person in self.people.items():
            (client := Client()).force_login(person)
            self._headers[name] = {
                "authorization": f"Bearer {tokens.create_token(person, 'script')}",
                "cookie": client.cookies.output(attrs=[], header="").strip(),
            }
        self._client = Client()

    def client(self, name):
        """Always the same one, since each loads the middleware anew."""
        headers = self._headers[name]
        self._client.cookies = SimpleCookie(headers.get("cookie", ""))
        self._client.defaults = {"HTTP_AUTHORIZATION": headers.get("authorization", "")}
        return self._client

    def address(self, route):
        values = dict(self.values)
        for pattern, more in self.by_route.items():
            values |= more if fnmatch(route, pattern) else {}
        plain = re.sub(r"\^|\$|\(\?P<\w+>(\w*).*?\)", lambda found: found[1] or "", route)
        address = re.sub(r"<(?:\w+:)?(\w+)>", lambda found: str(values.get(found[1], 1)), plain)
        return f"/{address}" + f"?row={self.session.agent}" * ("column" in route)

    def answers(self, name, route):
        """To a GET and to a POST, each undone."""
        for method, body in (("get", {}), ("post", BODIES.get(route, dict)())):
            with transaction.atomic():
                yield getattr(self.client(name), method)(self.address(route), **body)
                transaction.set_rollback(True)


def is_sent_to_sign_in(response):
    return bool(re.match(r"/(sign-in|admin/login)/\?next=", response.get("Location", "")))


def is_let_in(response):
    return response.status_code not in (401, 403, 404, 405) and not is_sent_to_sign_in(response)


def test_every_route_has_a_rule_and_every_rule_a_route():
    assert RULES.keys() == (ROUTES | SOCKETS) - ADMIN


def test_each_route_lets_in_exactly_whom_its_rule_names(db):
    world, routes = World(), sorted(ROUTES - ADMIN)
    found = {
        route: {name for name in PEOPLE if any(map(is_let_in, list(world.answers(name, route))))}
        for route in routes
    }
    assert {route: let_in for route, let_in in found.items() if let_in != RULES[route]} == {}


def test_the_admin_is_for_researchers_alone(db):
    world = World()
    for route in sorted(ADMIN):
        for name in PEOPLE[:3]:
            assert all(map(is_sent_to_sign_in, list(world.answers(name, route)))), (name, route)
        assert not is_sent_to_sign_in(world.client("researcher").get(world.address(route))), route


@pytest.mark.parametrize("route", SOCKETS)
def test_each_socket_lets_in_exactly_whom_its_rule_names(route, transactional_db):
    world = World()

    async def is_accepted(socket):
        async with socket:
            return socket.accepted

    sockets = {name: Socket(world.client(name), world.address(route)) for name in PEOPLE}
    assert {name for name in PEOPLE if asyncio.run(is_accepted(sockets[name]))} == RULES[route]
