from django.contrib.auth.views import LogoutView
from django.urls import include, path

from frontend.api import root as api
from frontend.views import (
    branches,
    comparison,
    enrolment,
    exports,
    health,
    inbox,
    media,
    rating,
    researcher_actions,
    results,
    session,
    session_list,
    sign_in,
    start,
    study_work,
    tokens,
)

session_routes = [
    path("", session.console, name="console"),
    path("replay/", session.replay, name="replay"),
    path("trace/", session.trace, name="trace"),
    path("rate/", rating.rate, name="rate"),
    path("draft/", rating.draft, name="rating-draft"),
    path("attend/", study_work.attend, name="attend"),
    path("give-back/", study_work.give_back, name="give-back"),
    path("off-brief/", study_work.off_brief, name="off-brief"),
    path("seat/", researcher_actions.seat_rater, name="seat-rater"),
    path("branch/", branches.branch, name="branch"),
    path("recheck/", researcher_actions.recheck, name="recheck"),
    path("solution/", researcher_actions.save_solution, name="save-solution"),
    path("download/", media.download, name="download"),
    path("replay.html", media.saved_replay, name="saved-replay"),
    path("screens/<int:seq>/", media.screen, name="screen"),
    path("thumbnails/<int:seq>/", media.thumbnail, name="thumbnail"),
    path("motion/<int:seq>/", media.motion, name="motion"),
    path("files/<int:seq>/<int:index>/", media.deliverable, name="deliverable"),
    path("fetched/<int:seq>/<int:index>/", media.fetched, name="fetched"),
]

comparison_routes = [
    path("", comparison.page, name="comparison"),
    path("attend/", study_work.attend),
    path("give-back/", study_work.give_back),
    path("<slug:side>/trace/", comparison.trace),
    path("<slug:side>/screens/<int:seq>/", comparison.screen),
    path("<slug:side>/files/<int:seq>/<int:index>/", comparison.file),
]

urlpatterns = [
    path("results/", results.results, name="results"),
    path("results/<slug:key>.<slug:style>", results.table_text, name="results-table"),
    path("results/<slug:key>/<int:column>/", results.behind, name="results-behind"),
    path("", inbox.home, name="session-list"),
    path("sessions/", session_list.session_list, name="sessions"),
    path("inbox/", inbox.page, name="inbox"),
    path("inbox/state/", inbox.state),
    path("next/", inbox.claim_next, name="next"),
    path("comparisons/<int:pk>/", include(comparison_routes)),
    path("api/v1/", api.routes),
    path("exports/<int:pk>/download/", exports.download, name="export-download"),
    path("tokens/", tokens.page, name="tokens"),
    path("start/", start.start, name="start"),
    path("sessions/<uuid:session_id>/", include(session_routes)),
    path("join/<slug:token>/", enrolment.join, name="join"),
    path("studies/", enrolment.studies, name="enrolments"),
    path("studies/<slug:name>/consent/", enrolment.consent, name="consent"),
    path("studies/<slug:name>/withdraw/", enrolment.withdraw, name="withdraw"),
    path("sign-in/", sign_in.SignInView.as_view(), name="sign-in"),
    path("sign-in/<str:token>/", sign_in.follow_link, name="sign-in-link"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("healthz", health.healthz, name="healthz"),
    path("metrics", health.prometheus, name="metrics"),
]
