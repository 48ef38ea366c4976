"""These also run on PostgreSQL, with the same expectations."""

import random

import pytest
from django.db import connection

from evaluations.guardrails.secrets import variable
from evaluations.imports import removal
from evaluations.listing.hits import hits_in
from evaluations.listing.session_list import ListError
from evaluations.models import Enrolment, SearchChunk, Session, Study
from evaluations.ops.backup import databases
from evaluations.protocol import events as ev
from evaluations.protocol.calls import Code
from evaluations.protocol.plan import Phase
from evaluations.protocol.policy import Policy
from evaluations.store import derived_rows
from evaluations.store.search import engines
from evaluations.store.search.words import terms_of
from evaluations.studies import purging, withdrawal
from tests.support.sessions.listed import asking, found, saying, script, stored

TEXTS = {
    "menu": "I saved the Café menu as Straße_Q3-final.v2.xlsx in /home/user/Documents",
    "chinese": "请把季度报告导出为PDF，然后保存到桌面。",
    "operators": "cats OR dogs AND NOT birds: it's 100% (really) a\\b NEAR",
    "odd": "before\0after \ud83d ＦＵＬＬ ﬁle Pre\u0301cis Łódź ПРИВЕТ がっこう 보고서를 "
    + "x" * 5000,
    "order": "menu the saved 报告季度 step 120",
}
ANSWERS = {
    "SAVED menu": "menu order",
    "save": "menu order",
    '"save"': "",
    "sa": "",
    "12": "",
    "saved birds": "",
    '"saved the cafe"': "menu",
    "“the saved”": "order",
    '"saved menu': "menu order",
    "CAFÉ strasse": "menu",
    "cafe\u0301": "menu",
    "straße_q3-final.v2.xlsx": "menu",
    "final.v2.xls": "menu",
    "v2.final": "",
    "/home/user/documents": "menu",
    "报告": "chinese order",
    "季度报告": "chinese",
    "桌": "chinese",
    "导出为pdf 桌面": "chinese",
    "pdf": "chinese",
    "告报": "",
    "cats OR menu": "",
    "NOT birds": "operators",
    "-birds !cats dogs:* (near) & |": "operators",
    "words:cats": "",
    "it's a\\b 100%": "operators",
    "cats' <-> 'dogs": "operators",
    "c*ts": "",
    "before\0after": "odd",
    "\ud83dfull file precis lodz привет": "odd",
    "か\u3099っこ 보고서": "odd",
    "かっこう": "",
    "x" * 200: "odd",
}


@pytest.fixture
def me(people):
    return people["researcher"]


def hit(session, query):
    return hits_in([session.id], terms_of(query))[session.id]


def marked(session, query):
    return "".join(f"[{text}]" if is_hit else text for text, is_hit in hit(session, query).snippet)


def test_what_each_query_finds(me):
    names = {saying(text): name for name, text in TEXTS.items()}
    answers = {query: found(me, q=query) for query in ANSWERS}
    assert {q: " ".join(map(names.get, each)) for q, each in answers.items()} == ANSWERS
    for query, sessions in answers.items():
        assert all("[" in marked(each, query) for each in sessions), query


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("a" * 100_000, "at most 200 characters, not 100,000"),
        (" ".join("abcdefghijklm"), "at most 12 words"),
        ('"" * \0', "needs a letter or a digit"),
    ],
    ids=["long", "many", "empty"],
)
def test_a_query_that_cannot_be_answered_says_why(me, query, cause):
    with pytest.raises(ListError, match=cause):
        found(me, q=query)


def test_each_kind_of_text_is_found_at_its_step(me):
    played = script(task="ledger-7", phases=(Phase(instruction="Mend the fence."),))
    played.act({"action": "type", "text": "gate"}, why="A hinge is loose.")
    played.ask("Which colour?", "Crimson.").decide(Code(source="pyautogui.write('latch')"))
    played.add(ev.ActionFinished(step=3, index=0, status="ok"))
    file = ev.Deliverable(path="plans/shed.svg", size=1, new=True)
    played.claim("done", "All painted.").add(ev.FilesCollected(files=(file,)))
    session = stored(played.end("done", 1))
    places = {
        "fence": ("Instruction", 0),
        "ledger-7": ("Task", 0),
        "gate": ("Typed", 1),
        "hinge": ("Reasoning", 1),
        "colour": ("Question", 2),
        "crimson": ("Answer", 2),
        "latch": ("Code", 3),
        "painted": ("Message", 4),
        "shed.svg": ("File", 4),
    }
    assert found(me, q=" ".join(places)) == [session]
    hits = {word: hit(session, word) for word in places}
    assert {word: (each.kind, each.step) for word, each in hits.items()} == places
    assert not any(each.others for each in hits.values())
    assert found(me, q='"gate a hinge"') == []


def test_a_snippet_is_the_passage_with_most_terms_cut_around_them(me):
    long = "filler " * 40 + "the Red\n  door, 红色的门 " + "padding " * 40
    session = saying("a red herring", long, "another door")
    best = hit(session, "red door 色的")
    assert (best.step, best.others) == (2, 2)
    text = marked(session, "red door 色的")
    assert text.startswith("…filler ")
    assert "the [Red] [door], 红[色的]门 padding" in text
    assert text.endswith("…")
    assert len(text) < 200


def test_phrases_are_found_anywhere_in_a_long_session(me):
    """PostgreSQL keeps only the first 255 places of a word, and none past 16,383."""
    chance = random.Random(1)
    essay = [f"w{chance.randrange(5000)}" for _ in range(18_000)]
    session = saying(" ".join(essay), *["the " * 100 + "cat"] * 3, "the " * 600 + "end")
    phrases = [essay[at : at + 30] for at in (0, 3985, 7790, 17_970)] + [["the", "end"]]
    assert [found(me, q=f'"{" ".join(each)}"') for each in phrases] == [[session]] * 5
    assert found(me, q='"cat the"') == []


def test_a_secret_is_neither_indexed_nor_shown(me, monkeypatch):
    """As in an imported trace, which no writer of ours has redacted."""
    monkeypatch.setenv(variable("pin"), "hunter2000")
    phases = (Phase(instruction="Sign in with hunter2000."),)
    played = script(policy=Policy(secrets=("pin",)), phases=phases)
    session = stored(played.act({"action": "type", "text": "hunter2000"}).end("done", 1))
    assert found(me, q="hunter") == []
    assert "hunter" not in SearchChunk.objects.get().words
    assert marked(session, "sign") == "[Sign] in with {{secret:pin}}."


def test_a_session_from_before_the_index_is_read_once_when_it_is_searched(me):
    session = saying("heirloom", indexed=False)
    assert found(me, q="heirloom") == [session]
    derived_rows.write([session.id])
    assert SearchChunk.objects.count() == 1


def test_a_list_says_how_many_sessions_it_has_yet_to_read(me, monkeypatch):
    monkeypatch.setattr("evaluations.listing.session_list._CATCHING_UP_SECONDS", 0)
    monkeypatch.setattr("evaluations.store.stale_summaries._EVENTS_AT_ONCE", 1)
    for _ in range(3):
        saying("heirloom", indexed=False)
    listed = asking(me, q="heirloom")
    assert (listed.sessions().count(), listed.unindexed) == (1, 2)


def test_words_go_with_a_deleted_or_withdrawn_session(me, people):
    study = Study.objects.create(name="s", state="closed")
    place = Enrolment.objects.create(study=study, rater=people["rater"])
    kept, deleted = saying("zebra"), saying("zebra")
    theirs = saying("zebra", study=study, rater=people["rater"])
    late = derived_rows.derive(theirs, script().click(1, 1, why="zebra").end("done", 1))
    deleted.delete()
    withdrawal.withdraw(place)
    Session.objects.update(derived_version=0)
    derived_rows.store([late])
    assert SearchChunk.objects.get().session == kept
    assert found(me, q="zebra") == [kept]
    assert SearchChunk.objects.get().session == kept
    removal.reinstate([theirs.id])
    assert found(me, q="zebra") == [kept, theirs]


def test_a_backup_is_searched_once_restored_and_holds_no_deleted_word(
    transactional_db, me, tmp_path, monkeypatch
):
    """A backup is a SQLite file, so on PostgreSQL this goes there and back."""
    monkeypatch.setattr("django.test.testcases.NO_DB_ALIAS", "backup")
    kept = saying("季度报告 okapi")
    saying("quixotry").delete()
    databases.save(tmp_path / "backup")
    assert b"uixotry" not in (tmp_path / "backup").read_bytes()
    saying("okapi")
    databases.load(tmp_path / "backup")
    assert found(me, q="报告 okapi") == found(me, q="okapi") == [kept]


def test_a_purge_leaves_no_word_in_sqlites_index(people):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL vacuums its own index")
    study = Study.objects.create(name="s", state="closed")
    saying("okapi")
    saying("quixotry", study=study, rater=people["rater"])
    assert purging.purge(Enrolment.objects.create(study=study, rater=people["rater"]))
    with connection.cursor() as cursor:
        cursor.execute("SELECT block FROM evaluations_searchchunk_fts_data")
        index = b"".join(block for (block,) in cursor.fetchall())
    assert (b"kapi" in index, b"uixotry" in index) == (True, False)


def test_the_index_is_mended_after_a_migration_has_dropped_its_triggers(me):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite remakes a table to alter it")
    connection.cursor().execute("DROP TRIGGER evaluations_searchchunk_fts_insert")
    session = saying("okapi")
    assert found(me, q="okapi") == []
    engines.install(connection.alias)
    assert found(me, q="okapi") == [session]
