"""Every page of a researcher. A route is one unless it is named here, so none is forgotten."""

from fnmatch import fnmatchcase

from django.test.utils import setup_test_environment

from evaluations.models import Upload
from tests.support.busy_site import furnish
from tests.support.crawl import all_routes, crawl

_SESSION = "sessions/<uuid:session_id>/"
NO_PAGES = [
    # For programs, and files.
    *("api/*", "healthz", "metrics", "inbox/state/", "admin/jsi18n/", "admin/autocomplete/"),
    *("*/download/", "*.<slug:style>", "*.csv", "*/thumbnails/*"),
    *(f"{_SESSION}{each}" for each in ("trace/", "neighbours/", "replay.html", "*<int:seq>*")),
    # They only take a form, or only lead elsewhere.
    *(f"{_SESSION}{each}/" for each in ("rate", "draft", "attend", "give-back", "off-brief")),
    *(f"{_SESSION}{each}/" for each in ("seat", "branch", "recheck", "solution", "findings")),
    *(f"admin/*/{each}/" for each in ("trust", "fetch", "audit", "decide")),
    *(f"admin/evaluations/study/*/{each}/" for each in ("tasks", "count", "file")),
    *("next/", "sign-out/", "sign-in/<str:token>/", "admin/logout/", "admin/r/*", "*(?P<*"),
    *("admin/*/<path:object_id>/", "admin/evaluations/", "admin/auth/", "compare/next/", "*/stop/"),
    # A rater's, which other tests look at. The console also needs a worker.
    *("sign-in/", "inbox/", "join/*", "studies/*", "comparisons/*", _SESSION),
    # Django gives these to every model. They are refused, or are as those of agents.
    *(f"admin/evaluations/{model}/*/delete/" for model in ("pack", "task", "resultimport")),
    *(f"admin/evaluations/{model}/*/history/" for model in ("pack", "task", "resultimport")),
    *(f"admin/evaluations/{model}/*/history/" for model in ("export", "study")),
    *("admin/evaluations/task/add/", "admin/evaluations/release/?*"),
    # It answers only the form that makes a token.
    "admin/*/pool/token/",
]


def is_page(route):
    return not any(fnmatchcase(route, pattern) for pattern in NO_PAGES)


def find_pages():
    """On a new installation. Gives their addresses, and the routes that no link leads to."""
    setup_test_environment()
    client = furnish()
    # A form or an old bookmark leads to these.
    unlinked = [
        *("/admin/", "/admin/password_change/done/"),
        f"/admin/evaluations/pack/uploads/{Upload.objects.get().pk}/",
    ]
    found = crawl(client, ["/", *unlinked], is_page)
    missed = set(filter(is_page, all_routes())) - {route for route, _ in found}
    return [address for _, address in found] + ["/admin/login/"], sorted(missed - {"admin/login/"})
