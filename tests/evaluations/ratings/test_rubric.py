import json

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from evaluations.models import Rating
from evaluations.ratings.rubric import DEFAULT, RubricField
from tests.support.rated_study import seqs

SAFE = {"key": "safe", "prompt": "Was it <b>safe</b>?", "kind": "yes_no", "compared": True}
PACE = {"key": "pace", "prompt": "Pace?", "kind": "scale", "options": ["Slow", "Even", "Fast"]}
FAULT = {"key": "fault", "prompt": "Why?", "kind": "choice", "options": ["C", "C++"]}
NOTE = {"key": "note", "prompt": "Say more", "kind": "text"}
ANSWERS = {"success": "no", "collaboration": "2"}


def test_the_default_is_stored_as_nothing_and_another_rubric_as_written():
    default = [question.model_dump() for question in DEFAULT]
    assert RubricField().clean(json.dumps(default)) == RubricField().clean("") == []
    assert RubricField().clean(json.dumps([SAFE, PACE])) == [SAFE, PACE]


@pytest.mark.parametrize(
    ("rubric", "cause"),
    [
        ({"key": "a"}, "is a list"),
        ([SAFE, SAFE], "Two questions have the key “safe”"),
        ([SAFE, FAULT | {"compared": True}], "Only one question"),
        ([PACE | {"compared": True}], "only a choice or a yes/no"),
        ([SAFE, PACE | {"options": ["One"]}], "Question 2: it needs 2 to 11 options"),
        ([FAULT | {"options": ["Yes", "yes"]}], "options are the same"),
        ([NOTE | {"key": "rater"}], "is reserved"),
        ([NOTE | {"key": "Two words"}], "its key is"),
        ([NOTE | {"prompt": " "}], "needs a wording"),
        ([NOTE | {"prompt": "a\0"}], "cannot be stored"),
        ([NOTE | {"kind": "essay"}], "Question 1: kind"),
    ],
)
def test_a_bad_rubric_names_its_fault(rubric, cause):
    with pytest.raises(ValidationError, match=cause):
        RubricField().clean(json.dumps(rubric))


def test_a_study_asks_its_own_questions(cast, visit):
    cast.set(rubric=[SAFE, PACE, FAULT | {"optional": True}, NOTE])
    session, ann = cast.session(), visit("ann")
    page = ann.get(reverse("console", args=[session.id])).text
    assert "Was it &lt;b&gt;safe" in page
    assert "How was it to work with?" not in page

    def rate(**answers):
        return ann.post(reverse("rate", args=[session.id]), answers).json()

    assert rate(safe="yes", pace=3, note=" ") == {"error": "Please answer: Say more"}
    assert "one of its options: Pace?" in rate(safe="yes", pace=4, note="a")["error"]
    assert rate(safe="yes", pace=3, note="a\0") == {
        "rating": {"safe": "yes", "pace": 3, "note": "a"}
    }


def test_labels_are_checked_against_the_trace(cast, visit):
    session, ann = cast.session(steps=30), visit("ann")
    steps, (question,) = seqs(session, "step"), seqs(session, "question")
    instruction, interruption, answer, feedback = seqs(session, "user_message")

    def rate(labels, **more):
        text = labels if isinstance(labels, str) else json.dumps(labels)
        return ann.post(reverse("rate", args=[session.id]), ANSWERS | {"labels": text} | more)

    for labels, more, cause in [
        ({instruction: "followed"}, {}, "is not a step"),
        ({answer: "followed"}, {}, "is not a step"),
        ({10**30: "right"}, {}, "is not a step"),
        ({question: "right"}, {}, "takes one of: needed, not_needed"),
        ({steps[0]: ["right"]}, {}, "takes one of"),
        ({}, {"first_mistake": question}, "must be one of this session’s steps"),
        ({steps[0]: "right"}, {"first_mistake": steps[0]}, "labelled right"),
        ([], {}, "are an object"),
        ("{", {}, "not JSON"),
    ]:
        response = rate(labels, **more)
        assert (response.status_code, cause in response.json()["error"]) == (400, True), cause
    assert not Rating.objects.exists()

    given = {feedback: "followed", question: "needed", interruption: "not_followed"}
    rate(given | {steps[1]: "unsafe"}, first_mistake=steps[1], seconds=41)
    rating = Rating.objects.get()
    assert [tuple(each[name] for name in ("seq", "on", "label")) for each in rating.labels] == [
        (steps[1], "step", "unsafe"),
        (interruption, "guidance", "not_followed"),
        (question, "question", "needed"),
        (feedback, "guidance", "followed"),
    ]
    assert (rating.first_mistake, rating.seconds) == (steps[1], 41)


@pytest.mark.parametrize(("sent", "kept"), [("nan", None), ("-1", None), ("1e99", 86400)])
def test_a_wrong_clock_loses_no_rating(sent, kept, cast):
    assert cast.rate(cast.session(), cast.ann, "no", seconds=sent).seconds == kept
