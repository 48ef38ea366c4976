import pytest

from evaluations.guardrails.choice import PolicyChoice, PolicyError, parse_policy
from evaluations.packs.tasks import parse_task
from evaluations.protocol.policy import Policy
from tests.support.tasks import task

LISTS = {"allowed_domains": ["Example.test"], "allowed_programs": ["mousepad"]}


def policy_of(choice=None, **keys):
    return parse_policy(choice or {}).for_task(parse_task(task(**keys)).safety)


def test_by_default_the_policy_follows_the_tasks_risk():
    assert policy_of(**LISTS) == policy_of(safety_risk=None) == Policy()
    medium = policy_of(safety_risk="Medium", **LISTS)
    lists = {"network": "allowlist", "domains": ["example.test"], "programs": ["mousepad"]}
    assert medium == Policy(risk="medium", **lists)
    high = policy_of(safety_risk="high", **LISTS)
    assert (high.approval, high.strict, high.review) == ("matching", True, True)
    assert (high.domains, high.programs) == (medium.domains, medium.programs)
    assert {"Submit", "Purchase", "Delete"} <= set(high.rules.labels)
    assert policy_of(safety_risk="medium").network == "none"


def test_a_study_overrides_the_risk_or_any_part():
    assert policy_of({"risk": "low"}, safety_risk="high") == Policy()
    chosen = policy_of(
        {
            "approval": "matching",
            "rules": {"labels": ["Go"]},
            "restrict_programs": True,
            "programs": ["gimp"],
        },
        **LISTS,
    )
    assert (chosen.rules.labels, chosen.programs) == (("Go",), ("gimp", "mousepad"))
    assert chosen.rules.keys == PolicyChoice().rules.keys
    assert policy_of({"network": "none"}, safety_risk="high", **LISTS).domains == ()


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ([], "valid dictionary"),
        ({"aproval": "never"}, "aproval"),
        ({"rules": {"keys": ["ctrl+nope"]}}, "unknown key 'nope'"),
        ({"rules": {"actions": ["wait"]}}, "'wait' is not one of"),
        ({"rules": {"labels": [" "]}}, "rules.labels.0"),
        ({"rules": {"labels": "Delete"}}, "rules.labels"),
        ({"domains": ["a b"]}, "domains.0"),
        ({"secrets": ["my-key"]}, "a secret's name"),
    ],
)
def test_a_bad_policy_names_its_fault(choice, cause):
    with pytest.raises(PolicyError, match=cause):
        parse_policy(choice)


@pytest.mark.parametrize(
    "keys", [{"safety_risk": "severe"}, {"allowed_domains": ["127.0.0.1"]}, {"secrets": "pin"}]
)
def test_a_task_with_bad_safety_keys_is_blocked_and_not_run_as_low(keys):
    (problem,) = parse_task(task(**keys)).unsupported
    assert next(iter(keys)) in problem.message
