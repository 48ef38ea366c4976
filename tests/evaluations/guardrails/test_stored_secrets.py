"""What is stored of a secret that was saved in a file, or typed in pieces."""

import base64
import gzip
import html
import io
import json
import lzma
import tarfile
import zipfile
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.guardrails import secret_files
from evaluations.guardrails.secret_files import WithheldError, without_secrets
from evaluations.guardrails.secret_pieces import hide_pieces
from evaluations.guardrails.secrets import PLACEHOLDER, Vault
from evaluations.protocol.events import RaterActed
from vmcontrol.actions import MAX_TYPED_CHARACTERS, Type

SECRET = 'correct&"hörse-7431'


@pytest.fixture(scope="module")
def vault():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKCRAFT_TASK_SECRET_BANK", SECRET)
        return Vault(["bank"])


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", content)
    return file.getvalue()


def tarred(content):
    file, entry = io.BytesIO(), tarfile.TarInfo("letter.odt")
    entry.size = len(content)
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        SECRET,
        html.escape(SECRET),
        json.dumps(SECRET, ensure_ascii=False),
        json.dumps(json.dumps(SECRET)),
        *(base64.b64encode(f"{user}:{SECRET}".encode()).decode() for user in ("a", "ab", "abc")),
    ],
)
def test_text_is_kept_with_a_placeholder(saved, vault):
    kept = without_secrets(f"before {saved} after".encode(), vault).decode()
    before, after = kept.split("{{secret:bank}}")
    assert (before[:7], after[-6:]) == ("before ", " after")
    assert len(before + after) < 26


HOLDING = {
    "binary": b"\0\1" + SECRET.encode(),
    "utf-16": SECRET.encode("utf-16"),
    "latin-1": SECRET.encode("latin-1"),
    "gzip": gzip.compress(SECRET.encode() * 9),
    "document": zipped(f"<p>{html.escape(SECRET)}</p>" * 9),
    "two styles": zipped(f"<p>cor</b><b>{html.escape(SECRET[3:])}</p>"),
    "nested": tarred(zipped(SECRET * 9)),
}


@pytest.mark.parametrize("kind", HOLDING)
def test_any_other_file_that_holds_it_is_withheld(kind, vault):
    with pytest.raises(WithheldError, match="It holds"):
        without_secrets(HOLDING[kind], vault)


@pytest.mark.parametrize(
    "content",
    [b"%PDF-1.7", lzma.compress(b"x"), zipped("x")[:-9], gzip.compress(bytes(5000))],
    ids=["pdf", "xz", "damaged", "too large"],
)
def test_what_cannot_be_searched_is_withheld_only_where_there_are_secrets(
    content, vault, monkeypatch
):
    monkeypatch.setattr(secret_files, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(WithheldError, match="cannot be searched"):
        without_secrets(content, vault)
    assert without_secrets(content, Vault([])) == content


def test_until_one_is_typed_only_a_file_that_is_seen_to_hold_it_is_withheld(vault, monkeypatch):
    monkeypatch.setattr(vault, "may_be_on_desktop", False)
    for content in (b"%PDF-1.7", zipped(b"%PDF-1.7"), zipped("x")[:-9]):
        assert without_secrets(content, vault) == content
    with pytest.raises(WithheldError, match="It holds"):
        without_secrets(tarred(zipped(SECRET * 9)), vault)


def test_a_file_without_it_is_kept_as_it_is(vault):
    for content in (b"", b"correct", b"\x89PNG\0", tarred(zipped("<p>A letter</p>"))):
        assert without_secrets(content, vault) == content


def stored(vault, *runs):
    events = vault.redact([RaterActed(action=Type(text=run)) for run in runs])
    return [event.action.text for event in hide_pieces(events, vault)]


def typed_again(vault, texts):
    return "".join(value or written for text in texts for written, value in vault.pieces(text))


@settings(derandomize=True, deadline=None, database=None)
@given(st.sets(st.integers(1, len(SECRET) - 1)))
def test_however_it_is_cut_no_character_is_stored_and_a_rewind_types_it_all(vault, cuts):
    ends = [0, *sorted(cuts), len(SECRET)]
    texts = stored(vault, *(SECRET[start:end] for start, end in pairwise(ends)))
    assert {PLACEHOLDER.sub("", text) for text in texts} == {""}
    assert typed_again(vault, texts) == SECRET


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("maya\tco", "maya\t{{secret:bank:1-2}}"),
        ("mysql -u maya -pcor", "mysql -u maya -p{{secret:bank:1-3}}"),
        ("431 and then some\n", "{{secret:bank:17-19}} and then some\n"),
        (SECRET.replace("rr", "r"), "{{secret:bank:1-3}}{{secret:bank:5-19}}"),
        ("Select the record for a horse.", "Select the record for a horse."),
        ("{{secret:bank}}\n", "{{secret:bank}}\n"),
    ],
)
def test_pieces_are_hidden_among_other_typing_and_that_is_left_alone(typed, kept, vault):
    assert stored(vault, typed) == [kept]


def test_typing_that_placeholders_make_too_long_is_split(vault):
    typed = "c\n" * (MAX_TYPED_CHARACTERS // 15)
    texts = stored(vault, typed)
    assert (len(texts), typed_again(vault, texts)) == (2, typed)
