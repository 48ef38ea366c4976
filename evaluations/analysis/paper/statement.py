"""The statement for a paper's appendix. Each sentence is read off the sessions' own records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from uuid import UUID

from evaluations.analysis.paper import conditions
from evaluations.analysis.paper.authors_score import Scores
from evaluations.analysis.paper.coverage import Coverage, ListedTask
from evaluations.analysis.paper.differences import differences, interactive_differences
from evaluations.analysis.paper.records import Record
from evaluations.analysis.paper.wording import listed
from evaluations.analysis.success_rates import changed_tasks, with_result
from evaluations.analysis.tables import Statement
from evaluations.analysis.trial_rows import TrialRow
from evaluations.sessions.trials import Standing
from evaluations.text import counted

_HELPED = (Standing.TAKEN_OVER, Standing.REWOUND, Standing.AGENT_FAILING)
_RARE = 2
_LIMITS = {
    "step_limit": "the step limit",
    "time_limit": "the limit on working time",
    "idle_limit": "the limit on idle time",
    "wall_limit": "the limit on total time",
    "token_limit": "the limit on tokens",
    "cost_limit": "the limit on cost",
}


def statement(
    name: str,
    trials: Sequence[TrialRow],
    coverage: Coverage,
    records: Mapping[UUID, Record],
    scores: Scores,
) -> Statement:
    """For the trials of one row, in one pack."""
    counting = [trial for trial in trials if trial.result or trial.id in scores]
    own = [records[trial.id] for trial in counting if trial.id and trial.id in records]
    native = [record for record in own if not record.imported]
    desktop = _Topics(conditions.of_the_desktop(record) for record in native if record.ready)
    protocol = _Topics(map(conditions.of_the_protocol, native))
    paragraphs = [
        [*_pack(coverage, trials), *_tasks(coverage)],
        [*_counting(trials, scores), *_later_checks(trials, own)],
        _imports(len(own) - len(native), len(own)),
        desktop.sentences,
        [*protocol.sentences, *_told(native), *_discarded(native), *_limits_reached(counting)],
        *_differences(native, coverage.benchmark),
    ]
    mixed = [
        *["the pack's version"] * (len(coverage.packs) > 1),
        *desktop.mixed,
        *protocol.mixed,
    ]
    return Statement(
        f"Statement for {name}", [" ".join(each) for each in paragraphs if each], mixed
    )


class _Topics:
    """One sentence on each topic, or if the sessions differ in it, each of theirs with a count."""

    def __init__(self, sessions: Iterable[Mapping[str, str]]) -> None:
        said: dict[str, Counter[str]] = defaultdict(Counter)
        for session in sessions:
            for topic, sentence in session.items():
                said[topic][sentence] += 1
        self.mixed = [topic for topic, sentences in said.items() if len(sentences) > 1]
        self.sentences = [
            _in_some(sentence, count, sentences.total())
            for sentences in said.values()
            for sentence, count in sentences.most_common()
        ]
        if self.mixed:
            self.sentences.insert(0, f"The sessions were not alike in {listed(self.mixed)}.")


def _in_some(sentence: str, count: int, total: int) -> str:
    if count == total:
        return sentence
    return f"{sentence.removesuffix('.')} (in {count:,} of {total:,} sessions)."


def _pack(coverage: Coverage, trials: Sequence[TrialRow]) -> list[str]:
    packs = [pack for pack in coverage.packs if not pack.placeholder]
    name = coverage.packs[-1].name
    if not packs:
        return [
            f"The results name the pack {name}, which was not imported, so its size is unknown."
        ]
    versions = listed(str(pack.version) for pack in packs)
    layout = f"the repository of the {coverage.benchmark} benchmark"
    sentences = [
        f"The tasks are from the pack {name}, in version{'s' * (len(packs) > 1)} {versions}"
        + (f", which is laid out as {layout}." if coverage.benchmark else ".")
    ]
    for pack in packs:
        subject = f"Version {pack.version}" if len(packs) > 1 else "It"
        sentences += [
            f"{subject} has the content hash {pack.content_hash[:12]}"
            + ("." if pack.provenance.commit else ", and no commit was recorded for it."),
            pack.provenance.summary.replace("The pack", subject, 1),
        ]
    if changed := changed_tasks(trials):
        sentences.append(f"The results pool several versions of {counted(changed, 'task')}.")
    return [each for each in sentences if each]


def _tasks(coverage: Coverage) -> list[str]:
    whole, done = coverage.tasks, coverage.with_result
    size = f"{counted(len(whole), 'task')}{_by_split(whole)}"
    size = f"the {size} that they name" if coverage.packs[-1].placeholder else f"its {size}"
    if not coverage.without_result:
        return [f"There is a result for {'each of ' * (len(whole) > 1)}{size}."]
    reasons = (
        f"{count:,} {'was' if count == 1 else 'were'} {words}"
        for words, count in _reasons(coverage).items()
    )
    return [
        f"Of {size}, there is a result for {len(done):,}{_by_split(done)}.",
        f"Of the rest, {'; '.join(reasons)}.",
    ]


def _reasons(coverage: Coverage) -> dict[str, int]:
    """With their counts of tasks. Needs that hardly any task has would make a long list."""
    found = {reason: len(keys) for reason, keys in coverage.without_result.items()}
    rare = [each for each, count in found.items() if each.kind == "needs_unmet" and count <= _RARE]
    if len(rare) <= _RARE:
        return {reason.words: count for reason, count in found.items()}
    common = {reason.words: count for reason, count in found.items() if reason not in rare}
    return common | {"left out for various unmet needs": sum(found[each] for each in rare)}


def _by_split(tasks: Sequence[ListedTask]) -> str:
    interactive = sum(task.interactive for task in tasks)
    standard = len(tasks) - interactive
    return f" ({standard:,} standard and {interactive:,} interactive)" if interactive else ""


def _counting(trials: Sequence[TrialRow], scores: Scores) -> list[str]:
    decided = with_result(trials)
    scored = [trial for trial in trials if trial.id in scores]
    sentences = [
        f"There is a result for {len(decided):,} of {counted(len(trials), 'trial')}, and success "
        "is the share of those that scored 1.",
        "The mean score counts partial scores too, and leaves out any trial that crashed or is "
        f"unfinished, so it is over {counted(len(scored), 'trial')}.",
    ]
    repeats = Counter(trial.task.identity for trial in scored).values()
    if max(repeats, default=0) > 1:
        spread = " to ".join(map(str, sorted({min(repeats), max(repeats)})))
        sentences.append(f"In it, each task counts once, with the mean of its {spread} trials.")
    counts = {
        "Success counts as a miss, and the mean score leaves out, {} that crashed.": [
            trial for trial in decided if trial.id not in scores
        ],
        "The mean score includes, and success leaves out, {} whose check had a broken command.": [
            trial for trial in scored if not trial.result
        ],
        "Both give nothing for {} that a rater took over, rewound or stopped as failing.": [
            trial for trial in trials if trial.standing in _HELPED
        ],
        "There was a further attempt at {}, after a stop or a fault that was not the agent's.": [
            trial for trial in trials if len(trial.endings) > 1
        ],
    }
    return sentences + [
        words.format(counted(len(found), "trial")) for words, found in counts.items() if found
    ]


def _later_checks(trials: Sequence[TrialRow], records: Sequence[Record]) -> list[str]:
    versions = [record.checked_by_pack for record in records if record.checked_by_pack]
    if not versions:
        return []
    which = f"version{'s' * (len(set(versions)) > 1)} {listed(map(str, sorted(set(versions))))}"
    changed = sum(trial.rechecked for trial in trials)
    return [
        f"The scores of {counted(len(versions), 'trial')} are from a later check of the stored "
        f"work, by {which} of the pack, which changed the outcome of {changed or 'none'}."
    ]


def _imports(imported: int, total: int) -> list[str]:
    if not imported:
        return []
    which = "The results" if imported == total else f"{imported:,} of the {total:,} results"
    return [
        f"{which} were imported from another harness. Deskcraft did not run or check that work, "
        "and cannot say on what desktop, or with what user, pause and limits, it was done."
    ]


def _told(records: Sequence[Record]) -> list[str]:
    if not (told := sum(bool(record.plan.gui_only_in) for record in records)):
        return []
    sessions = counted(told, "session")
    return [f"In {sessions} the rules told the agent not to script the task's programs."]


def _discarded(records: Sequence[Record]) -> list[str]:
    if not (count := sum(record.discarded for record in records)):
        return []
    return [
        f"At {counted(count, 'step')} the screen changed just after its screenshot, so the agent's "
        "reply was discarded and it was asked again."
    ]


def _limits_reached(trials: Sequence[TrialRow]) -> list[str]:
    reached = Counter(_LIMITS[trial.end_reason] for trial in trials if trial.end_reason in _LIMITS)
    endings = [f"{limit} in {counted(count, 'session')}" for limit, count in reached.most_common()]
    return [f"The work was ended by {listed(endings)}."] if endings else []


def _differences(records: Sequence[Record], benchmark: str) -> list[list[str]]:
    """A paragraph for all tasks, and one for the interactive."""
    compared = [record for record in records if benchmark or record.plan.rules == "benchmark"]
    if not compared:
        return []
    found = Counter(each for record in compared for each in differences(record, benchmark))
    interactive = [record for record in compared if record.plan.interactive]
    further = Counter(each for record in interactive for each in interactive_differences(record))
    opening = (
        f"These are the known differences from the set-up of {benchmark}'s authors."
        if benchmark
        else "The pack is not laid out as a public benchmark's repository, so only the rules can "
        "be compared. These are their known differences from the harness of DeskCraft's authors."
    )
    return [
        [first, *(_in_some(each, count, total) for each, count in sentences.items())]
        for first, sentences, total in (
            (opening, found, len(records)),
            ("The interactive tasks differ in further ways.", further, len(interactive)),
        )
        if sentences
    ]
