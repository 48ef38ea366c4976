import sys
from uuid import uuid4

import pytest
from click.testing import CliRunner

from deskcraft.cli.export import export
from evaluations.exports.selection import Selection
from evaluations.models import Session, Study
from tests.support.sessions.played import Stage, lines_of, rows_of


@pytest.fixture
def cli(db, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules["deskcraft.cli.export"], "open_home", lambda: None)
    return lambda words: CliRunner().invoke(
        export, ["--out", str(tmp_path / "out"), *words.split()]
    )


def test_values_of_one_filter_add_up_and_filters_narrow_each_other(lab, cli, tmp_path):
    Study.objects.create(name="other")
    for words, names in (
        ("--study pilot --study other", "guarded failed branch rival"),
        ("--agent beta --agent alpha --outcome passed", "guarded branch rival"),
        ("--outcome error --outcome failed", "failed broken"),
        ("--rating Yes", "guarded"),
        ("--assisted yes", "guarded branch"),
        ("--assisted no --study pilot", "failed rival"),
        ("--rating yes --rating collaboration=2", "guarded failed"),
        (f"--session {lab.rival} --session {lab.broken} --study pilot", "rival"),
    ):
        assert cli(words).exit_code == 0
        found = [line["session"] for line in lines_of(tmp_path / "out")]
        assert found == [getattr(lab, name) for name in names.split()], words


def test_decisions_are_filtered_by_their_basis(lab, cli, tmp_path):
    for words, bases in (
        ("--format sft --basis took --basis labelled", ["labelled", "took"]),
        ("--format parquet --basis took", ["took"]),
        ("--format dpo --basis passed", ["passed"]),
    ):
        assert cli(words).exit_code == 0
        assert [row["basis"] for row in rows_of(tmp_path / "out")] == bases
    assert "Left out 1 pair. The basis is not one" in cli("--format dpo --basis took").stderr


def test_a_bare_rating_answers_each_studys_own_question_on_success(db):
    rubric = [
        {"key": "in", "prompt": "?", "kind": "choice", "options": ["True", "No"], "compared": True},
        {"key": "success", "prompt": "?", "kind": "yes_no"},
    ]
    own = Stage(study=Study.objects.create(name="own", rubric=rubric)).end()
    own.rate(success="no", **{"in": "true"})
    usual = Stage().end().rate(success="no")
    for rating, stages in (("true", [own]), ("no", [usual]), ("success=no", [own, usual])):
        assert {*Selection(ratings=[rating]).matching()} == {each.row for each in stages}


def test_a_mistyped_filter_lists_the_choices_and_writes_nothing(lab, cli, tmp_path):
    Session.objects.filter(id=lab.broken).update(withdrawn=True)
    for words, message in (
        ("--study pilot --study pilto", "'pilto' is not one of the studies: pilot."),
        ("--agent solution", "Scripted (solution)"),
        ("--rating good", "ratings: yes, partly, no, success=yes,"),
        ("--rating comment=x", "collaboration=5."),
        ("--basis took", "Only sft, dpo, parquet can be filtered by basis."),
        ("--style native", "Only sft and dpo have a native style."),
        ("--format sft --style native --study pilot", "or several to mix them: alpha, beta."),
        ("--outcome won", "'passed', 'failed'"),
        (f"--session {uuid4()}", "There is no session"),
        (f"--session {lab.broken}", "was withdrawn"),
    ):
        done = cli(words)
        assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "out").exists()


def test_the_command_says_what_it_wrote(lab, cli, tmp_path):
    out = tmp_path / "out"
    why, wrote = cli("--format dpo").stderr.splitlines()
    assert why.startswith("Left out 4. A pair needs")
    assert wrote == f"Wrote 2 pairs from 2 of 6 sessions to {out}."
    assert cli("").stderr == f"Wrote 6 sessions to {out}/sessions.jsonl.\n"
    assert cli("--outcome cancelled").stderr.startswith("The export is empty")
    assert lines_of(out) == []
    (out / "logs").write_text("Mine.")
    assert cli("--format inspect").exit_code == 2
