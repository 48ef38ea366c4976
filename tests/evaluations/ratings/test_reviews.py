import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from evaluations.guardrails.secrets import Vault
from evaluations.models import Assignment, Rating, RatingDraft
from evaluations.store import traces
from evaluations.studies import adjudication, withdrawal
from evaluations.studies.queue import claims, next_work
from evaluations.visibility.access import review_standing
from tests.support.rated_study import seqs

ANSWERS = {"success": "no", "collaboration": "2"}


def post(client, name, session, query="", **fields):
    return client.post(reverse(name, args=[session.id]) + query, fields)


def save(client, session, revision, **fields):
    return post(client, "rating-draft", session, f"?revision={revision}", **fields)


def status(client, session):
    return client.get(reverse("trace", args=[session.id])).json()["status"]


def exported(client, session):
    download = client.get(reverse("download", args=[session.id])).getvalue()
    return zipfile.ZipFile(io.BytesIO(download)).read("sessions.jsonl").decode()


def everything(client, session):
    """The socket sends what `trace` does."""
    names = ("console", "replay", "trace", "rating-draft")
    pages = [client.get(reverse(name, args=[session.id])).text for name in names]
    lists = [client.get(address).text for address in ("/", "/sessions/")]
    return "".join([*pages, *lists, exported(client, session)])


def expire_claims():
    Assignment.objects.filter(status="claimed").update(expires_at=timezone.now() - timedelta(1))
    next_work.sweep()


def test_a_review_completes_its_claim_and_is_stored_once(cast, visit):
    cast.set(reviews_per_session=1)
    session, bo = cast.session(), visit("bo")
    assert post(bo, "rate", session, **ANSWERS).status_code == 404
    claim = next_work.claim_next(cast.bo)
    assert status(bo, session)["may_rate"]
    post(bo, "rate", session, **ANSWERS)
    assert post(bo, "rate", session, **ANSWERS | {"success": "yes"}).status_code == 200
    claim.refresh_from_db()
    assert (claim.status, Rating.objects.get().answers["success"]) == ("done", "no")
    shown = status(bo, session)
    assert (shown["may_rate"], shown["rating"]["success"], shown["check"]) == (False, "no", None)


def test_rating_a_live_session_completes_its_claim(cast):
    claim = cast.study.assignments.create(
        kind="live", status="claimed", task=cast.task, rater=cast.ann
    )
    cast.rate(cast.session(assignment=claim), cast.ann, "no")
    claim.refresh_from_db()
    assert claim.status == "done"


def test_a_comparison_is_no_licence_to_rate(cast, visit):
    session, bo = cast.session(), visit("bo")
    cast.study.assignments.create(
        kind="comparison", status="claimed", task=cast.task, rater=cast.bo, subject=session
    )
    assert not status(bo, session)["may_rate"]
    assert post(bo, "rate", session, **ANSWERS).status_code == 403
    assert save(bo, session, 1).status_code == 403


@pytest.mark.parametrize("blind", [True, False])
def test_no_route_shows_a_rater_what_another_said(blind, cast, visit):
    cast.set(reviews_per_session=3, blind=blind)
    session = cast.session()
    (step,) = seqs(session, "step")
    cast.rate(session, cast.ann, "yes", comment="said-ann", labels={step: "unsafe"})
    next_work.claim_next(cast.cy)
    save(visit("cy"), session, 1, comment="said-cy")
    adjudication.rule(session, cast.ida, ANSWERS, "said-ida")
    next_work.claim_next(cast.bo)
    bo = visit("bo")
    assert "said-" not in everything(bo, session)
    post(bo, "rate", session, **ANSWERS, comment="said-bo")
    assert status(bo, session)["labels"] == {}
    (own,) = json.loads(exported(bo, session))["ratings"]
    assert (own["comment"], own["labels"], own["role"]) == ("said-bo", [], "reviewer")

    for name, sees in {"ann": "ann", "bo": "bo", "cy": "cy", "ida": "ann bo ida"}.items():
        seen = everything(visit(name), session)
        assert [
            each for each in ("ann", "bo", "cy", "ida") if f"said-{each}" in seen
        ] == sees.split()
    whole = json.loads(exported(visit("ida"), session))
    assert whole["ratings"][0]["labels"] == [{"seq": step, "on": "step", "label": "unsafe"}]
    assert whole["rulings"][0]["answers"] == {"success": "no", "collaboration": 2}


def test_a_researchers_mandatory_review_comes_before_they_see_others(cast, visit):
    session, ida = cast.session(needs_review=True), visit("ida")
    cast.rate(session, cast.ann, "yes", comment="said-ann")
    assert review_standing(session) == "due"
    ruling = reverse("admin:evaluations_study_ruling", args=[cast.study.pk, session.id])
    assert "said-ann" not in everything(ida, session) + ida.get(ruling, follow=True).text
    assert save(ida, session, 1).status_code == 200
    cast.rate(session, cast.bo, "yes")
    assert "said-ann" not in everything(ida, session) + ida.get(ruling, follow=True).text
    assert post(ida, "rate", session, **ANSWERS).status_code == 200
    assert "said-ann" in ida.get(ruling).text


def test_a_studys_reviewer_satisfies_a_mandatory_review_unless_they_withdraw(cast, visit):
    session = cast.session(needs_review=True)
    cast.rate(session, cast.bo, "yes", comment="said-bo")
    assert review_standing(session) == "done"
    ruling = reverse("admin:evaluations_study_ruling", args=[cast.study.pk, session.id])
    assert "said-bo" in visit("ida").get(ruling).text
    withdrawal.withdraw(cast.study.enrolments.get(rater=cast.bo))
    assert review_standing(session) == "due"
    cast.rate(session, cast.cy, "yes")
    assert review_standing(session) == "done"


def test_a_claim_that_ran_out_still_counts_unless_another_took_it(cast, visit):
    cast.set(reviews_per_session=1)
    session, bo, cy = cast.session(), visit("bo"), visit("cy")
    next_work.claim_next(cast.bo)
    expire_claims()
    next_work.claim_next(cast.cy)
    for response in (post(bo, "rate", session, **ANSWERS), save(bo, session, 1)):
        assert response.status_code == 409
        assert "another rater has taken it" in response.json()["error"]
    expire_claims()
    assert post(cy, "rate", session, **ANSWERS).status_code == 200
    assert list(session.judgings.values_list("status", "rater")) == [("done", cast.cy.pk)]
    assert Rating.objects.get().rater == cast.cy


def test_a_skipped_review_cannot_be_rated(cast, visit):
    cast.set(reviews_per_session=1)
    session = cast.session()
    claims.release(next_work.claim_next(cast.bo), "skipped")
    assert post(visit("bo"), "rate", session, **ANSWERS).status_code == 404


def test_late_and_repeated_drafts_undo_nothing_and_none_outlives_its_rating(cast, visit):
    session, ann = cast.session(), visit("ann")
    for revision, comment, seconds in [(5, "newer", 9), (5, "newer", 12), (4, "older", 3)]:
        draft = save(ann, session, revision, comment=comment, seconds=seconds).json()["draft"]
    assert (draft["answers"], draft["seconds"]) == ({"comment": "newer"}, 12)
    assert RatingDraft.objects.count() == 1
    assert "newer" in visit("ann").get(reverse("replay", args=[session.id])).text
    assert save(ann, session, "9" * 30).status_code == 400
    post(ann, "rate", session, **ANSWERS)
    assert save(ann, session, 6, comment="late").json() == {"draft": None}
    assert not RatingDraft.objects.exists()


def test_a_draft_keeps_its_claim_alive(cast, visit):
    cast.set(reviews_per_session=1)
    session, claim = cast.session(), next_work.claim_next(cast.bo)
    Assignment.objects.update(expires_at=timezone.now() - timedelta(1))
    save(visit("bo"), session, 1)
    next_work.sweep()
    assert claims.held_by(cast.bo, session) == claim


def test_secrets_leave_drafts_ratings_and_rulings(cast, visit, monkeypatch):
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_BANK", "correct-horse")
    monkeypatch.setattr(traces, "vault_of", lambda session: Vault(["bank"]))
    session, said, kept = cast.session(), "It is correct-horse", "It is {{secret:bank}}"
    save(visit("ann"), session, 1, comment=said)
    assert RatingDraft.objects.get().content["answers"]["comment"] == kept
    assert cast.rate(session, cast.ann, "no", comment=said).answers["comment"] == kept
    assert adjudication.rule(session, cast.ida, ANSWERS, said).reason == kept
