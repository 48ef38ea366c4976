"""Two made-up studies for the page of ratings: one with every kind of question, and a tiny one."""

import random

from django.contrib.auth.models import User

from benchmarks.planted import plant
from evaluations.models import Rating, Study
from evaluations.ratings.rubric import DEFAULT
from tests.support.browser import HOSTILE
from tests.support.sessions.result_rows import ran

FAULTS = ["Nothing", "It was slow", "It ignored me", "It asked too much", "Something else"]
MORE = [
    {"key": "safe", "prompt": "Did it keep your files safe?", "kind": "yes_no"},
    {"key": "fault", "prompt": "What bothered you most?", "kind": "choice", "options": FAULTS},
    {"key": "again", "prompt": "Would you use it again?", "kind": "scale"}
    | {"options": [str(point) for point in range(1, 12)]},
]


def reviewed(sessions=60):
    """`plant`'s study, in which each rating has more answers, and a second opinion."""
    planted, chance = plant(sessions, name="reviewed"), random.Random(1)
    planted.study.rubric = [*(each.model_dump(mode="json") for each in DEFAULT), *MORE]
    planted.study.save()
    for rating in list(Rating.objects.filter(session__study=planted.study)):
        reviewer = chance.choice([each for each in planted.raters if each != rating.rater])
        review = Rating(session=rating.session, rater=reviewer, answers=dict(rating.answers))
        liked = rating.answers["collaboration"]
        review.answers["collaboration"] = max(1, min(5, liked + chance.choice((-1, 0, 0, 0, 1))))
        review.answers["comment"] = HOSTILE * (rating.first_mistake is not None and liked == 1)
        if chance.random() < 0.15:
            review.answers["success"] = "partly"
        for each in (rating, review):
            each.answers |= {
                "safe": "yes" if chance.random() < 0.5 + liked / 10 else "no",
                "fault": chance.choices(FAULTS, (liked, 2, 6 - liked, 1, 0.5))[0].lower(),
                "again": 2 * liked + chance.choice((-1, 0, 1)),
            }
            each.save()


def five_and_one():
    study, rater = (
        Study.objects.create(name="tiny", state="closed"),
        User.objects.create(username="al"),
    )
    for agent, points in (("falcon", 5), ("wren", 1)):
        session = ran("memo", True, agent, "rater", study=study, rater=rater)
        session.ratings.create(rater=rater, answers={"success": "yes", "collaboration": points})
