"""Looking at the desktop for the milestones that are due."""

from collections.abc import Collection, Mapping
from threading import Event

from evaluations.checks.display import shorten
from evaluations.checks.downloads import DownloadError
from evaluations.checks.metric_scoring import MetricScorer
from evaluations.checks.original_scripts import OriginalScripts
from evaluations.checks.packcode import Limits, PackCode
from evaluations.packs import TaskSpec
from evaluations.packs.checkers import Checkers, Files
from vmcontrol.interfaces import Guest

_LIMITS = Limits(seconds=30)


def check_milestones(
    task: TaskSpec,
    assets: Files,
    guest: Guest,
    *,
    reached: Collection[str],
    code: PackCode | None,
    outputs: Mapping[str, bytes],
    cancel: Event,
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The milestones reached just now, and why any could not be evaluated."""
    due = [each.milestone.name for each in task.milestones if each.milestone.name not in reached]
    try:
        originals = OriginalScripts(task, assets, outputs)
    except DownloadError as error:
        return (), dict.fromkeys(due, shorten(str(error), 500))
    # Milestones only read. The check puts it back, and they are looked at once more after that.
    if changed := originals.changed(guest):
        return (), dict.fromkeys(due, f"the checking script {changed[0]} has been changed")
    guest = guest.sealed(originals.inputs.seal)
    new: list[str] = []
    errors = {}
    with MetricScorer(
        task, assets, guest, outputs, code, limits=_LIMITS, read_only=True, cancel=cancel
    ) as scorer:
        # Each comes after those that it waits on, so one action can complete a chain.
        for check in task.milestones:
            name, after = check.milestone.name, check.milestone.after
            if name in reached or not {*reached, *new}.issuperset(after) or cancel.is_set():
                continue
            if lacking := check.evaluator.lacks(code.checkers if code else Checkers()):
                errors[name] = lacking[0].message
                continue
            found = scorer.score(check.evaluator, [])
            if found.score == 1:
                new.append(name)
            elif found.score is None and not cancel.is_set():
                errors[name] = shorten(found.error, 500)
    return tuple(new), errors
