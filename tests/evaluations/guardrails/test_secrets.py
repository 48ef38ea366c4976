import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.guardrails.secrets import SecretError, Vault
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Call
from evaluations.store import traces
from vmcontrol.actions import Type

SECRET = 'pä"ss word/9'


@pytest.fixture
def vault(monkeypatch):
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_BANK", SECRET)
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_OTHER", "failed")
    return Vault(["bank"])


def test_placeholders_are_split_out_of_the_text(vault):
    assert vault.pieces("me\t{{secret:Bank}}\n") == [
        ("me\t", None),
        ("{{secret:Bank}}", SECRET),
        ("\n", None),
    ]


@pytest.mark.parametrize("names", [["bank"], []])
def test_a_secret_that_is_not_the_tasks_cannot_be_typed(vault, names):
    with pytest.raises(SecretError, match="no secret 'other'"):
        Vault(names).pieces("{{secret:other}}")


def test_with_no_secrets_at_all_a_placeholder_is_only_text():
    assert Vault([]).pieces("{{secret:x}}") == [("{{secret:x}}", None)]


@pytest.mark.parametrize("value", ["", "12345"])
def test_a_missing_or_short_secret_names_its_variable(monkeypatch, value):
    monkeypatch.setenv("DESKCRAFT_TASK_SECRET_PIN", value)
    with pytest.raises(SecretError, match="DESKCRAFT_TASK_SECRET_PIN"):
        Vault(["pin"]).require_all()


def test_every_part_of_an_event_is_redacted_in_every_usual_encoding(vault):
    record = {SECRET: [json.dumps(SECRET), "?p=p%C3%A4%22ss+word%2F9"]}
    step = ev.StepTaken(number=1, calls=[Call(id="1", action=Type(text=SECRET))], record=record)
    stored = traces.to_text(vault.redact(step))
    assert stored.count("{{secret:bank}}") == 4
    assert "word" not in stored
    assert vault.redact(b"\xff" + SECRET.encode()) == b"\xff{{secret:bank}}"


def test_a_secret_that_is_one_of_our_words_leaves_the_event_readable(vault):
    finished = ev.ActionFinished(step=1, index=0, status="failed", text="It failed.")
    redacted = Vault(["other"]).redact(finished)
    assert (redacted.status, redacted.text) == ("failed", "It {{secret:other}}.")


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["{{", "}}", "secret:", "a", "{{secret:a}}", "{", " "])).map("".join)
)
def test_the_pieces_add_up_to_the_text(text):
    try:
        pieces = Vault(["a"]).pieces(text)
    except SecretError as error:
        pieces = [(text, str(error))]
    assert "".join(written for written, _ in pieces) == text
