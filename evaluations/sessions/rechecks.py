"""Checking an ended session again, on what its check kept, with its pack's latest version."""

from uuid import UUID

from django.db import transaction

from evaluations.catalog import library
from evaluations.catalog.trusted_checkers import UntrustedPackError, code_for
from evaluations.checks.recording import NotKeptError, Replay
from evaluations.checks.scoring import check_again
from evaluations.guardrails.secrets import Vault
from evaluations.models import Recheck, Session, Task
from evaluations.packs import PackError
from evaluations.protocol.events import CheckFinished
from evaluations.store import derived_rows, traces
from evaluations.store.hashed_files import EVIDENCE, HashedFiles

_COURSE_CHANGED = "The task's steps or instructions have changed. The files are from the old ones."


class RecheckRefusedError(Exception):
    """This session cannot be checked again. Nothing was stored."""


class _Unredacted(HashedFiles):
    """A check of a placeholder, where the desktop had the secret, would give a wrong verdict."""

    def __init__(self, secrets: tuple[str, ...]) -> None:
        super().__init__(EVIDENCE.folder)
        self._vault = Vault(secrets)

    def get(self, name: str) -> bytes:
        content = super().get(name)
        if self._vault.stands_in(content):
            raise NotKeptError("what it saw was kept without the session's secrets")
        return content


def recheck(session: Session) -> Recheck:
    """The trace stays as it is, and `adopt` says what counts. May raise `CheckerSetupError`."""
    state = traces.load_state(session.id)
    if not state.end:
        raise RecheckRefusedError("It has not ended.")
    if not (state.check and state.check.transcript):
        raise RecheckRefusedError("It has no check that kept what it saw.")
    task = _latest_version(session.task)
    try:
        spec = library.load_task(task)
        kept = Replay(
            state.check.files, state.check.transcript, _Unredacted(state.plan.policy.secrets)
        )
        with library.open_assets(task.pack) as files:
            code = code_for(task.pack, spec, files)
            verdict = check_again(
                spec,
                files,
                kept,
                agent_failed=state.gave_up(task_is_infeasible=spec.evaluator.infeasible),
                had_input=state.had_input,
                earlier=state.check,
                code=code,
            )
    except NotKeptError as error:
        raise RecheckRefusedError(f"The check cannot run without the desktop: {error}.") from None
    except (PackError, UntrustedPackError) as error:
        raise RecheckRefusedError(str(error)) from None
    if _course(task) != _course(session.task):
        verdict = verdict.model_copy(update={"warnings": (*verdict.warnings, _COURSE_CHANGED)})
    with transaction.atomic():
        done = Recheck.objects.create(
            session=session,
            task=task,
            outcome=_outcome(verdict),
            score=verdict.score,
            body=traces.to_text(traces.stamp([verdict], after=state.check.seq - 1)[0]),
        )
        adopt(session.id)
    derived_rows.write_or_leave_due(session.id)
    return done


def adopt(session_id: UUID) -> None:
    """Make the session's latest re-check count, of those that may."""
    for latest in Recheck.objects.filter(session=session_id).order_by("-created_at", "-id"):
        if not why_not_counted(verdict := latest.verdict):
            latest.blame = verdict.blame or ""
            latest.save(update_fields=["blame"])
            Session.objects.filter(pk=session_id).update(recheck=latest, derived_version=0)
            return


def why_not_counted(verdict: CheckFinished) -> str:
    """Empty if results use it."""
    if verdict.score is None:
        return "It reached no verdict, so the earlier check stands."
    if _COURSE_CHANGED in verdict.warnings:
        return "The task's steps or instructions have changed, so the earlier check stands."
    return ""


def _latest_version(task: Task) -> Task:
    pack = library.find_pack(task.pack.name) or task.pack
    latest = pack.tasks.filter(key=task.key).first()
    if latest is None:
        raise RecheckRefusedError(f"{pack} has no task {task.key}.")
    if latest.status != Task.Status.READY:
        causes = "; ".join(problem["message"] for problem in latest.problems)
        raise RecheckRefusedError(f"In {pack} the task is {latest.status}: {causes}.")
    return latest


def _course(task: Task) -> list[object]:
    """What decided the files, and cannot be run again."""
    before = [task.definition.get(key) for key in ("instruction", "phases", "config")]
    return [*before, task.definition["evaluator"].get("postconfig")]


def _outcome(verdict: CheckFinished) -> str:
    if verdict.score is None:
        return "error"
    return "passed" if verdict.score >= 1 else "failed"
