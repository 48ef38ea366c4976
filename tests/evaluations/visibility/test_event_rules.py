import pytest

from evaluations.protocol import events as ev
from evaluations.visibility.access import OPERATOR, Viewer
from evaluations.visibility.event_rules import HIDDEN, RULES
from evaluations.visibility.projection import project_event

ENVELOPE = {"seq", "kind", "actor", "at", "version"}
RATER = Viewer(researcher=False, drives=True, has_rated=False)


@pytest.mark.parametrize("kind", ev.KINDS)
def test_every_event_has_a_rule_that_names_only_its_own_fields(kind):
    model = ev.KINDS[kind]
    assert model in RULES, f"Give {model.__name__} a Rule, or HIDDEN, in visibility/event_rules.py"
    assert RULES[model].fields | RULES[model].more <= model.model_fields.keys()


def test_a_field_that_its_rule_does_not_list_is_not_sent():
    shown = project_event(ev.NetworkUsed(destinations=(), cursor=7), OPERATOR)
    assert shown.keys() == ENVELOPE | {"destinations"}


@pytest.mark.parametrize("viewer", [RATER, OPERATOR])
def test_a_hidden_event_keeps_only_its_place(viewer, monkeypatch):
    monkeypatch.setitem(RULES, ev.AgentNotice, HIDDEN)
    shown = project_event(ev.AgentNotice(seq=4, text="Retrying."), viewer)
    assert (shown.keys(), shown["kind"], shown["seq"]) == (ENVELOPE, "withheld", 4)


def test_an_event_with_no_rule_is_not_sent(monkeypatch):
    monkeypatch.delitem(RULES, ev.AgentNotice)
    with pytest.raises(KeyError):
        project_event(ev.AgentNotice(text="Retrying."), RATER)
