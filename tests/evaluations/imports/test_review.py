import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from evaluations.models import Assignment, Session, Study
from evaluations.sessions import budget
from evaluations.studies import enrolment, launch
from evaluations.studies.judging import comparisons, submit_rating
from evaluations.studies.preview import preview
from evaluations.studies.queue import next_work
from tests.support.import_samples import ANSWERS, TABLE, run
from tests.support.pack_samples import write_folder
from tests.support.rater_queue import work_through
from tests.support.studies import enrol


@pytest.fixture
def two_agents(tmp_path):
    code = ["pyautogui.moveRel(5, 5)", "DONE"]
    return write_folder(tmp_path / "out", run() | run(actions=code, score="0", model="heron-1"))


def test_a_researcher_can_rate_a_folder_but_not_a_row(bring, two_agents, admin_client):
    bring(two_agents)
    bring(TABLE)
    for source, may_rate, status in (("folder", True, 200), ("table", False, 403)):
        url = f"/sessions/{Session.objects.filter(imported_from=source).first().id}"
        assert admin_client.get(f"{url}/trace/").json()["status"]["may_rate"] is may_rate
        assert admin_client.post(f"{url}/rate/", ANSWERS).status_code == status


def test_a_study_of_imported_sessions_has_them_reviewed_and_compared_blind(
    bring, two_agents, client
):
    bring(two_agents)
    bring(two_agents, study="spring")
    bring(TABLE, study="spring")
    Study.objects.update(comparisons_per_pair=1)
    study = Study.objects.get(name="spring", state="draft")
    rater = enrol(study, "ann")
    planned = preview(study)
    assert (planned.sessions, planned.reviews, planned.comparisons) == (0, 2, 1)
    assert [(each.needed, each.eligible) for each in planned.staffing()] == [(1, 1)]
    launch.launch_study(study)
    assert budget.spent(study).hours == 0

    client.force_login(rater)
    traces = ""
    for _ in range(2):
        session = next_work.claim_next(rater).subject
        traces += client.get(f"/sessions/{session.id}/trace/").text
        submit_rating.rate_session(session, rater, ANSWERS)
    assert "pyautogui.moveRel(5, 5)" in traces
    assert not any(word in traces for word in ("otter", "heron", "passed", "failed"))
    comparisons.compare(next_work.claim_next(rater), rater, "left")
    assert isinstance(next_work.claim_next(rater), next_work.NothingToDo)
    assert [each.status for each in Assignment.objects.all()] == ["done"] * 3


def test_raters_join_a_launched_study_of_imports_and_a_ruling_needs_no_rating(
    bring, two_agents, client, admin_client
):
    bring(two_agents, study="spring")
    study, (first, second) = Study.objects.get(), Session.objects.all()
    pages = f"/admin/evaluations/study/{study.pk}"
    admin_client.post(f"{pages}/quality/{first.id}/", {"answer-success": "yes"})
    launch.launch_study(study)
    enrolment.renew_invitation(study)
    for name in ("ann", "bo"):
        client.logout()
        page = client.get(link := reverse("join", args=[study.invitation]))
        assert "Languages" not in page.text
        account = {"username": name, "password1": "a long phrase", "password2": "a long phrase"}
        assert client.post(link, account | {"agreed": page.context["form"].digest}).url == "/inbox/"
        work_through(User.objects.get(username=name))
    assert (first.ratings.count(), second.ratings.count()) == (2, 1)
    ruling = {"answer-success": "no", "answer-collaboration": "2", "reason": "No file."}
    admin_client.post(f"{pages}/adjudication/{second.id}/", ruling)
    assert (second.rulings.count(), second.ratings.count()) == (1, 1)
    assert not admin_client.get(f"/sessions/{second.id}/trace/").json()["status"]["may_rate"]
