import pytest
from django.core.exceptions import ValidationError

from evaluations.catalog import library
from evaluations.models import Study, Task
from evaluations.studies import editing, enrolment, launch
from tests.support.pages import as_shown
from tests.support.studies import draft_study

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("name", ""),
        ("name", "a\0"),
        ("name", "taken"),
        ("task_packs", ["a\0"]),
        ("task_domains", ["nope"]),
        ("task_keys", ["nope"]),
        ("user_kinds", ["nope"]),
        ("user_model", "nope"),
        ("rule_set", ""),
        ("desktop", "nope"),
        ("repeat_count", 101),
        ("reviews_per_session", 21),
        ("comparisons_per_pair", -1),
        ("seed", -1),
        ("instructions", "\ud800"),
        pytest.param("instructions", "a" * 20_001, id="long"),
        ("rubric", [{"key": "x"}]),
        ("policy", {"risk": "nope"}),
        ("limits", {"steps": 0}),
        ("budget_tokens", 0),
        ("budget_cost", float("nan")),
        ("budget_hours", float("inf")),
    ],
)
def test_a_bad_value_is_refused_under_its_column(column, value):
    Study.objects.create(name="taken")
    with pytest.raises(ValidationError) as refusal:
        editing.save_study(Study(**{"name": "pilot", column: value}), "")
    assert (list(refusal.value.message_dict), Study.objects.count()) == ([column], 1)


def test_the_practice_task_must_be_ready_and_the_consent_storable():
    task = library.ensure_starter().tasks.first()
    Task.objects.update(status="blocked")
    with pytest.raises(ValidationError) as refusal:
        editing.save_study(Study(name="pilot", practice_task=task), "a\0")
    assert list(refusal.value.message_dict) == ["practice_task", "consent"]


def test_a_draft_keeps_an_agent_that_is_gone_but_gains_none():
    study = draft_study(agents=["gone"])
    study.agents = ["gone", "noop"]
    editing.save_study(study, "")
    study.agents = ["gone", "other"]
    with pytest.raises(ValidationError, match="“other” is not one"):
        editing.save_study(study, "")
    assert Study.objects.get().agents == ["gone", "noop"]


def test_a_change_that_began_before_the_launch_leaves_the_design_alone():
    stale = draft_study()
    launch.launch_study(Study.objects.get())
    stale.seed, stale.budget_tokens = 9, 77
    editing.save_study(stale, "We keep it.")
    study = Study.objects.get()
    assert (study.state, study.seed, study.budget_tokens) == ("running", 1, 77)
    assert enrolment.consent_text(study) == "We keep it."


def test_the_admin_stores_every_column_that_it_shows_and_each_error_once(admin_client):
    study = draft_study()
    url = f"/admin/evaluations/study/{study.pk}/change/"
    page = admin_client.post(url, as_shown(admin_client, url) | {"repeat_count": 0, "seed": -1})
    form = page.context["adminform"].form
    assert {name: len(causes) for name, causes in form.errors.items()} == {
        "repeat_count": 1,
        "seed": 1,
    }
    shown = form.fields.keys() & {field.name for field in Study._meta.fields}
    assert shown <= set(editing._editable(study))
