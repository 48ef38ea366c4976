import csv
import io
from datetime import time, timedelta

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from evaluations.analysis.report import report as results_report
from evaluations.analysis.trial_groups import Results, Scope
from evaluations.catalog import library
from evaluations.imports import limits
from evaluations.imports.cells import Numbers
from evaluations.imports.errors import BadResultError, ImportRefusedError
from evaluations.imports.sheets import read_text
from evaluations.imports.tables import find_table
from evaluations.models import Session, Study, Task
from evaluations.store import traces
from tests.support.import_samples import ROWS, TABLE
from tests.support.pack_samples import write_zip

CELLS = list(csv.reader(io.StringIO(TABLE)))


def saved(delimiter=",", above=(), below=(), change=lambda cell: cell, **dialect):
    text = io.StringIO()
    rows = [*above, CELLS[0], *([change(cell) for cell in row] for row in CELLS[1:]), *below]
    csv.writer(text, delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


def words(true, false):
    return lambda cell: {"true": true, "false": false}.get(cell, cell)


def german(cell):
    numbers = {"10.5": "10,5", "21.5": "21,5", "1250.25": "1.250,25"}
    return numbers.get(cell) or words("WAHR", "FALSCH")(cell)


def workbook(time=float):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Results")
    for row in (["Spring run"], [], [None, *CELLS[0]]):
        sheet.append(row)
    for *text, done, seconds, actions, shots, risk in CELLS[1:]:
        sheet.append([None, *text, done == "true", time(seconds), int(actions), int(shots), risk])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


SAVED = {
    "semicolons and decimal commas": saved(";", change=german),
    "decimal commas in quotes": saved(change=german),
    "Excel's hint": "sep=;\r\n" + saved(";"),
    "TRUE": saved(change=words("TRUE", "FALSE")),
    "yes": saved(change=words("Yes", "no")),
    "1 and 0": saved(change=words("1", "0")),
    "a title and empty rows": saved(
        above=[["Spring run", "", ""], [], [""] * 10], below=[[""] * 9]
    ),
    "a row of sums": saved(below=[["Total", "", "", "", "", "3", "1356.25", "69"]]),
    "padding": saved(change=lambda cell: cell if "," in cell else f" {cell}\xa0"),
    "as typed": TABLE.replace(
        ",desktop,easy,otter-2,true,10.5", ",Desktop.,Easy,otter-2,Yes.,１０．５"
    ),
    "a NUL in a cell": TABLE.replace("six", "six\0"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "old Mac lines": saved(lineterminator="\r"),
    "headings in words": TABLE.replace("task_id", "Task ID").replace("time_sec", "Time (s)"),
    "BOM": TABLE.encode("utf-8-sig"),
    "UTF-16 with tabs": saved("\t").encode("utf-16"),
    "cp1252": saved(";", change=german).encode("cp1252"),
    "xlsx": workbook(),
    "xlsx with durations": workbook(lambda seconds: timedelta(seconds=float(seconds))),
}


def stored():
    columns = ("app_type", "task__difficulty", "outcome", "working_seconds", "actions", "risk")
    return list(Session.objects.order_by("task__key").values_list("task__key", *columns))


def test_a_table_gives_its_figures(bring):
    assert bring(TABLE).agents == {"otter-2": {"passed": 3, "failed": 2}}
    figures = results_report(Results(Scope()), "app_type")
    total = figures["total"]
    assert (total["passed"], total["sessions"], total["mean_actions_passed"]) == (3, 5, 7)
    seconds = {each["name"]: each["mean_seconds_passed"] for each in figures["groups"]}
    assert seconds == {"desktop": 16, "browser": 30}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(bring, form):
    assert bring(SAVED[form]).problems == []
    assert stored() == ROWS
    assert Task.objects.get(key="A01").title == "Rename the café photos"
    again = bring(TABLE)
    assert (again.imported, again.already_stored) == (0, 5)


def test_a_guessed_encoding_is_reported_and_a_copy_in_unicode_corrects_it(bring):
    table = "task,model,success\na,Łódź,1\nb,Łódź,0\n"
    (warning,) = bring(table.encode("cp1250")).warnings
    assert "read as Windows-1252, which gives “£ódŸ”. If that is wrong" in warning["cause"]
    corrected = bring(table)
    assert (corrected.warnings, corrected.changed, list(corrected.agents)) == ([], 2, ["Łódź"])
    assert bring("task,success\nc,1\n").warnings == []


def test_a_zipped_table_is_read(bring, tmp_path):
    bring(write_zip(tmp_path / "sent.zip", {"a/t.csv": TABLE.encode(), "a/notes.txt": b"Hi"}))
    assert stored() == ROWS


def test_equal_rows_are_repeats_and_a_longer_table_adds_only_its_new_ones(bring):
    assert bring("task,success\na,yes\na,yes\n").imported == 2
    longer = bring("task,success\nb,no\na,yes\na,yes\na,yes\n")
    assert (longer.imported, longer.already_stored) == (2, 2)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b;maybe;1;1", "success: “maybe” is not true, false"),
        ("b;;1;1", "success is empty"),
        (";yes;1;1", "it names no task"),
        ("b;yes;-4;1", "seconds: “-4” is not a number of 0 or more"),
        ("b;yes;1,234;1", "“1,234” could be thousands or a fraction"),
        ("b;yes;1;2,5", "actions: “2,5” is not a whole number"),
        ("b;yes;1;1;1", "it has 5 cells under 4 headings"),
        ("b;yes;1e30;1", "seconds: Input should be less than"),
        (f"{'b' * 300};yes;1;1", "key: Ensure this value has at most 255 characters"),
    ],
)
def test_a_bad_row_is_reported_and_the_rest_are_imported(bring, row, cause):
    report = bring(f"task;success;seconds;actions\na;yes;1;1\n\n{row}\nc;no;1;1\n")
    (problem,) = report.problems
    assert (report.imported, problem["place"]) == (2, "row 4")
    assert cause in problem["cause"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no row names a column for the task"),
        (b"name,age\nAda,3\n", "no row names a column for the task"),
        (b"task,success\n", "no rows under its header"),
        (b"task,success,success\na,1,0\n", "two columns are named “success”"),
        (b'task,success\n"a,yes\nb,no\n', "a quotation mark that is not closed"),
        (b"session,task,outcome,rater,split\n1,a,passed,r,test\n", "an export of ratings"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "it is not a table"),
        (b"\xd0\xcf\x11\xe0", "save it as .xlsx or CSV"),
        (workbook()[:-200], "damaged or cut short"),
    ],
    ids=range(9),
)
def test_what_is_no_table_is_refused_and_leaves_nothing(bring, content, cause):
    with pytest.raises(ImportRefusedError, match=cause):
        bring(content, study="spring")
    assert not (Session.objects.exists())
    assert not (Study.objects.exists())


def test_too_many_rows_are_refused_before_any_is_stored(bring, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SESSIONS", 4)
    with pytest.raises(ImportRefusedError, match="more than 4 results"):
        bring(TABLE)
    assert stored() == []


def test_a_score_outranks_a_status_but_must_agree_with_an_outcome(bring):
    bring("task,status,score\na,success,0\nb,success,1\nc,error,0\nd,success,0.5\n")
    verdicts = Session.objects.order_by("task__key").values_list("outcome", "score")
    assert list(verdicts) == [("failed", 0), ("passed", 1), ("error", None), ("failed", 0.5)]
    (problem,) = bring("task,passed,score\ne,yes,0\n").problems
    assert problem["cause"] == "passed and score disagree"


def test_success_outranks_having_completed(bring):
    bring("task,completed,success\na,yes,no\n")
    assert Session.objects.get().outcome == "failed"


def test_what_was_not_measured_is_not_zero_and_other_columns_are_kept(bring):
    bring("task,success,actions,note\na,yes,6,=1+1\nb,yes,n/a,\n", agent="Heron")
    total = results_report(Results(Scope()), "agent")["total"]
    assert (total["mean_actions_passed"], total["mean_seconds_passed"]) == (6, None)
    session = Session.objects.get(task__key="a")
    assert (session.agent, session.risk, session.user_kind) == ("Heron", "", "")
    assert traces.load_state(session.id).imported.details == {"note": "=1+1"}


def test_two_tables_share_a_task_only_if_they_describe_it_alike(bring):
    bring("task_id,description,model,success\nT1,Crop it,a,yes\n", name="a")
    bring("task_id,model,success\nT1,b,yes\n", name="b")
    bring("task_id,description,model,success\nT1,Book a table,c,yes\n", name="c")
    packs = dict(Session.objects.values_list("agent", "task__pack__name"))
    assert packs["a"] == packs["b"] != packs["c"]
    assert not library.latest_packs().exists()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(0, 10**9), st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]))
def test_a_number_is_read_in_any_locale(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert Numbers(mark="").amount(text) == cents / 100


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text('019.,:" e-%²٣', max_size=5) | st.just("1"), min_size=3, max_size=3))
def test_any_cells_are_read_or_refused_with_a_cause(cells):
    text = f"task;success;seconds;actions\na;{';'.join(cells)}"
    try:
        table = find_table(read_text(text.encode())[0])
        results = [table.result(row) for _, row in table.rows]
    except (BadResultError, ImportRefusedError, ValidationError):
        return
    assert all(0 <= each.score <= 1 for each in results)


@pytest.mark.parametrize(
    ("value", "style", "seconds"),
    [
        (time(1, 5), "h:mm", 65),
        (timedelta(hours=25, minutes=30), "[h]:mm", 1530),
        (time(1, 5), "[$-en-US]hh:mm;@", 65),
        (time(0, 1, 5), "mm:ss", 65),
        (time(1, 5), "h:mm:ss", 3900),
    ],
)
def test_a_time_in_a_workbook_is_read_as_it_is_shown(bring, value, style, seconds):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["task", "success", "duration"])
    book.active.append(["a", True, value])
    book.active["C2"].number_format = style
    book.save(file)
    bring(file.getvalue())
    assert Session.objects.get().working_seconds == seconds


@pytest.mark.parametrize(
    "row", ["m,Total,1", "m,Overall,0.5", "m,Success rate,50%", "Mittelwert,,0.5", "m,Mean (n=2),1"]
)
def test_a_row_of_totals_is_no_session_and_is_noted(bring, row):
    report = bring(f"model,task,success\nm,a,1\nm,sum,no\n{row}\n")
    assert sorted(Session.objects.values_list("task__key", flat=True)) == ["a", "sum"]
    assert report.problems == []
    assert report.warnings == [{"place": "results.csv", "cause": "Left out as totals: row 4."}]


def scores():
    return list(Session.objects.order_by("task__key").values_list("score", flat=True))


def column(heading, cells):
    return "\n".join([f"task;{heading}", *(f"t{n};{cell}" for n, cell in enumerate(cells))])


@pytest.mark.parametrize(
    ("heading", "cells", "right"),
    [
        ("score (%)", ["100", "50", "1"], [1, 0.5, 0.01]),
        ("Score in %", ["100", "50%", "0,5"], [1, 0.5, 0.005]),
        ("score_pct", ["100", "1"], [1, 0.01]),
        ("success (%)", ["100", "1", "0"], [1, 0.01, 0]),
        ("score (%)", ["0", "0"], [0, 0]),
        ("score", ["100%", "1%", "0"], [1, 0.01, 0]),
        ("score", ["1", "0.5"], [1, 0.5]),
        ("score (0-1)", ["1", "50%"], [1, 0.5]),
        ("score (0–100)", ["1", "0"], [0.01, 0]),
        ("score / 10", ["10", "1"], [1, 0.1]),
        ("reward (out of 5)", ["5", "1"], [1, 0.2]),
    ],
)
def test_a_column_has_one_scale(bring, heading, cells, right):
    assert bring(column(heading, cells)).problems == []
    assert scores() == right
    assert Session.objects.filter(outcome="passed").count() == right.count(1)


@pytest.mark.parametrize(
    ("heading", "cells", "cause"),
    [
        ("score", ["100", "50", "1"], "row 2 has “100”"),
        ("score", ["1", "4", "5"], "row 4 has “5”"),
        ("success", ["yes", "1", "100"], "row 4 has “100”"),
        ("score (%)", ["1", "0.5", "0"], "no value is over 1"),
        ("score", ["50%", "1"], "“1” in row 3 has none"),
    ],
)
def test_a_table_whose_scale_is_in_doubt_is_refused_whole(bring, heading, cells, cause):
    with pytest.raises(ImportRefusedError, match=f"{cause}.*State it in the heading"):
        bring(column(heading, cells))
    assert scores() == []


def test_a_score_over_its_stated_scale_is_a_bad_row(bring):
    (problem,) = bring(column("score (%)", ["100", "150"])).problems
    assert "“150” is not a score from 0 to 100" in problem["cause"]


@pytest.mark.parametrize(
    ("style", "values"), [("0%", [1, 0.07, 0.01]), ('0"%"', [100, 7, 1]), ("0", [100, 7, 1])]
)
def test_a_workbooks_percentages_are_read_as_they_are_shown(bring, style, values):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["task", "score (%)"])
    for number, value in enumerate(values, 2):
        book.active.append([f"t{number}", value])
        book.active[f"B{number}"].number_format = style
    book.save(file)
    bring(file.getvalue())
    assert scores() == [1, 0.07, 0.01]


def test_names_of_agents_that_look_like_one_are_pointed_out(bring):
    (warning,) = bring("task,model,success\na,otter,1\nb,Otter.,1\nc,otter-2,1\n").warnings
    assert warning["cause"] == "“otter” and “Otter.” count as different agents."
