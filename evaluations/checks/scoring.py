"""A task's check, from `postconfig` to the score."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event

from evaluations.checks.blame import BlameRules
from evaluations.checks.check_inputs import CheckInputs
from evaluations.checks.display import shorten
from evaluations.checks.downloads import DownloadError
from evaluations.checks.metric_scoring import Findings, MetricScorer
from evaluations.checks.original_scripts import OriginalScripts
from evaluations.checks.packcode import PackCode
from evaluations.checks.recording import Recorder, Replay, Store
from evaluations.checks.setup import SetupError, run_steps
from evaluations.packs import TaskSpec
from evaluations.packs.checkers import Checkers, Files
from evaluations.packs.evaluator import INFEASIBLE, Evaluator
from evaluations.packs.fields import GuestCommand
from evaluations.protocol.events import TOUCHED_CHECK, Blame, CheckFinished, CheckItem
from vmcontrol.errors import GuestCommandError
from vmcontrol.interfaces import Desktop, Guest, Tampering


def run_check(
    task: TaskSpec,
    assets: Files,
    desktop: Desktop,
    *,
    agent_failed: bool,
    had_input: bool = True,
    ready_at: datetime | None = None,
    code: PackCode | None = None,
    store: Store | None = None,
    outputs: dict[str, bytes] | None = None,
    cancel: Event | None = None,
) -> CheckFinished:
    """Score the desktop as it is. This runs `postconfig`, so call it once, after the session.

    Programs that were changed after `ready_at`, the setup's end, are flagged. `code` is a trusted
    pack's. `outputs` holds what `config` printed, and gains `postconfig`'s. Setting `cancel` stops
    the pack's code.
    """
    evaluator = task.evaluator
    outputs = {} if outputs is None else outputs
    if error := _lacking(evaluator, code):
        return _verdict(evaluator, agent_failed, Findings(error=error, blame="task"))
    try:
        originals = OriginalScripts(task, assets, outputs)
    except DownloadError as fault:
        return _verdict(evaluator, agent_failed, Findings(error=str(fault), blame="task"))
    guest = desktop.guest.sealed(originals.inputs.seal)
    tampering = _tampering(originals.inputs, guest, ready_at)
    changed = originals.changed(guest)
    blame_rules = BlameRules(originals.inputs, had_input, not tampering.programs_came_or_went)
    warnings = [
        *(f"{path} was changed, and has been put back for the check." for path in changed),
        *(
            f"{shorten(path, 200)} is new or changed since the setup."
            for path in tampering.changed[:10]
        ),
    ]
    flags = {"flags": (TOUCHED_CHECK,) if warnings else ()}

    def broken(error: str, blame: Blame) -> CheckFinished:
        verdict = _verdict(evaluator, agent_failed, Findings(error=error, blame=blame), warnings)
        return verdict.model_copy(update=flags)

    try:
        for path in changed:
            originals.put_back(guest, path)
        steps = run_steps(evaluator.postconfig, assets, desktop, guest, Event(), outputs)
        warnings.extend(steps)
    except GuestCommandError as fault:
        warnings.clear()
        return broken(f"A checking script was changed, and cannot be put back: {fault}", "agent")
    except SetupError as fault:
        if not fault.step:
            return broken(str(fault), "task")
        given = fault.step.parameters
        command = given if isinstance(given, GuestCommand) else None
        return broken(str(fault), blame_rules.blame(fault.cause, command))
    if evaluator.postconfig:
        # Most of them press Ctrl+S: let the program finish writing.
        desktop.observe()
    recorder = None if store is None else Recorder(guest, store)
    scorer = MetricScorer(
        task, assets, recorder or guest, outputs, code, cancel=cancel, blame=blame_rules.blame
    )
    verdict = _score(scorer, evaluator, agent_failed, warnings).model_copy(update=flags)
    if had_input and (rewritten := originals.rewritten(guest)):
        # What it printed is worth nothing, so nothing is kept for a re-check.
        flags["flags"] = (TOUCHED_CHECK,)
        return broken(f"{rewritten[0]} was changed while the check ran.", "agent")
    if recorder is None:
        return verdict
    kept = {"files": recorder.files, "transcript": recorder.save_transcript(outputs)}
    return verdict.model_copy(update=kept)


def check_again(
    task: TaskSpec,
    assets: Files,
    kept: Replay,
    *,
    agent_failed: bool,
    had_input: bool = True,
    earlier: CheckFinished | None = None,
    code: PackCode | None,
) -> CheckFinished:
    """Score what the `earlier` check kept. Raises `NotKeptError` if that is not enough."""
    if error := _lacking(task.evaluator, code):
        return _verdict(task.evaluator, agent_failed, Findings(error=error, blame="task"))
    # Only the earlier check could look at the system.
    blame_rules = BlameRules(
        CheckInputs(task), had_input, earlier is not None and earlier.blame == "task"
    )
    scorer = MetricScorer(task, assets, kept, kept.outputs, code, blame=blame_rules.blame)
    verdict = _score(scorer, task.evaluator, agent_failed, [])
    return verdict.model_copy(update={"flags": earlier.flags if earlier else ()})


def _tampering(inputs: CheckInputs, guest: Guest, ready_at: datetime | None) -> Tampering:
    if ready_at is None:
        return Tampering()
    programs = [name for name in inputs.programs if not inputs.is_named(name)]
    modules = [name for name in inputs.modules if not inputs.is_named(name)]
    with suppress(GuestCommandError):
        return guest.tampering(programs, modules, (datetime.now(UTC) - ready_at).total_seconds())
    return Tampering(programs_came_or_went=True)


def _lacking(evaluator: Evaluator, code: PackCode | None) -> str:
    problems = evaluator.lacks(code.checkers if code else Checkers())
    return "; ".join(problem.message for problem in problems)


def _score(
    scorer: MetricScorer, evaluator: Evaluator, agent_failed: bool, warnings: list[str]
) -> CheckFinished:
    with scorer:
        return _verdict(evaluator, agent_failed, scorer.score(evaluator, warnings), warnings)


def _verdict(
    evaluator: Evaluator, agent_failed: bool, found: Findings, warnings: Sequence[str] = ()
) -> CheckFinished:
    items, score, error, blame = found.items, found.score, found.error, found.blame
    if blame == "agent":
        score = 0.0
    if evaluator.infeasible or agent_failed:
        items = [_claim(evaluator.infeasible, agent_failed), *items]
        score = items[0].score
    stands = score is None or (blame == "agent" and score == 0)
    if error and not stands:
        warnings = [*warnings, f"The score does not depend on this fault: {error}"]
    return CheckFinished(
        score=score,
        conjunction=evaluator.conjunction,
        items=tuple(items),
        warnings=tuple(warnings),
        error=error if stands else "",
        blame=blame if stands else None,
        checker=found.checker,
    )


def _claim(infeasible: bool, agent_failed: bool) -> CheckItem:
    return CheckItem(
        metric=INFEASIBLE if infeasible else "feasible",
        subject="Whether the agent gave the task up",
        expected="gave up" if infeasible else "did not give up",
        actual="gave up" if agent_failed else "did not give up",
        score=float(infeasible == agent_failed),
    )
