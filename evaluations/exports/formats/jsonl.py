"""`sessions.jsonl`, and the files that it names."""

from collections.abc import Iterable

from evaluations.exports.episodes import Episode
from evaluations.exports.formats import ABOUT, Format
from evaluations.exports.jsonl import SESSIONS_FILE, session_line
from evaluations.exports.partial_export import PartialExport
from evaluations.exports.record import SCHEMA_FILE, schema_text
from evaluations.store import traces
from evaluations.visibility.access import OPERATOR


def _write(episodes: Iterable[Episode], draft: PartialExport) -> None:
    (draft.folder / "images").mkdir()
    draft.put(SCHEMA_FILE, schema_text().encode())
    with draft.open(SESSIONS_FILE) as lines:
        for each in episodes:
            events = list(traces.read_events(each.session.id))
            told = (each.session, events, each.judged, each.counted)
            lines.write(session_line(*told, OPERATOR, draft.copy, each.secret_files))
            draft.tally.count(each)
    draft.tally.tables["default"]["train"] = SESSIONS_FILE


FORMAT = Format(
    write=_write,
    names=(SESSIONS_FILE,),
    unit="session",
    reading="sh\ndeskcraft results import PATH/TO/THIS/FOLDER",
    fields={
        "session": f"The session's id. `{SCHEMA_FILE}` describes every field of `{SESSIONS_FILE}`",
        "split": "`train`, `validation` or `test`. `load_dataset` calls the whole file `train`",
        **{name: ABOUT[name] for name in ("outcome", "trial", "standing", "result")},
        "events": "The trace. Its files are in `images`, `motion`, `evidence` and `deliverables`",
        "made_by": "For each actor and rater: `person`, `script`, `model` or `system`",
        "ratings": "Each rater's answers, and their labels on events",
        "comparisons": "Blind choices between this session and another",
        "findings": "Flags, people's tags, and scanners' findings, which are model-labelled",
        "scanner_answers": "Each scanner's yes, no or failed call. None if it was never asked",
        "task_details": "The task's title, domain, level and scenario",
        "study_details": "The study's instructions, rubric and draw of tasks for raters",
    },
    limits=(
        "It holds what was recorded, and not the tasks' packs.",
        "A branch repeats its parent's events up to `branched`.",
        "Raters' practice sessions are included, and marked `practice`.",
        "Traces hold what the checks expected, so publishing them gives the tasks' answers away.",
    ),
    keeps_practice=True,
)
