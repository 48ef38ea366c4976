"""`deskcraft recheck`."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Any
from uuid import UUID

import click

from deskcraft.cli.common import Refused, open_home, refusing, say

if TYPE_CHECKING:
    from evaluations.models import Session


@click.command()
@click.argument("pack", required=False)
@click.option("--task", "keys", multiple=True, metavar="KEY", help="Only this task. Repeatable.")
@click.option("--session", "ids", type=click.UUID, multiple=True, help="Only this one. Repeatable.")
@click.option("--trust-checkers", is_flag=True, help="Trust the pack's latest version from now on.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each session.")
def recheck(
    pack: str | None,
    keys: tuple[str, ...],
    ids: tuple[UUID, ...],
    trust_checkers: bool,
    as_json: bool,
) -> None:
    """Check sessions again on the files that they kept, with their pack's latest version.

    PACK is a stored pack's name, or a path to import first. No desktop starts.
    """
    if not (pack or ids):
        raise Refused("Name a pack, or give --session.")
    open_home()
    from evaluations.catalog import library

    sessions = _chosen(pack, keys, ids)
    if trust_checkers:
        names = {session.task.pack.name for session in sessions}
        for latest in library.latest_packs().filter(name__in=names):
            library.set_trust(latest, True)
    tally: Counter[str] = Counter()
    for session in sessions:
        row = _recheck(session)
        click.echo(json.dumps(row) if as_json else _line(row))
        same = (row["outcome"], row["score"]) == (row["earlier_outcome"], row["earlier_score"])
        change = "not counted" if not row["counts"] else "unchanged" if same else "changed"
        tally[change if row["outcome"] else "not checked"] += 1
    say(", ".join(f"{count} {label}" for label, count in sorted(tally.items())) + ".")
    if tally["not checked"] == len(sessions):
        raise Refused("No session could be checked again.")


def _chosen(pack: str | None, keys: tuple[str, ...], ids: tuple[UUID, ...]) -> "list[Session]":
    from evaluations.catalog import library
    from evaluations.models import Session
    from evaluations.packs import PackError

    sessions = Session.objects.select_related("task__pack", "recheck").order_by("created_at")
    if pack:
        with refusing(PackError):
            sessions = sessions.filter(task__pack__name=library.resolve_pack(pack).name)
    if keys:
        sessions = sessions.filter(task__key__in=keys)
    chosen = list(
        sessions.filter(id__in=ids) if ids else sessions.filter(stage="ended", for_audit=False)
    )
    if missing := set(ids) - {session.id for session in chosen}:
        raise Refused(f"There is no session {missing.pop()}{' there' if pack or keys else ''}.")
    if unused := set(keys) - {session.task.key for session in chosen}:
        raise Refused(f"No session of the task {min(unused)!r} has ended.")
    if not chosen:
        raise Refused(f"No session of {pack} has ended.")
    return chosen


def _recheck(session: "Session") -> dict[str, Any]:
    from evaluations.checks.packcode import CheckerSetupError
    from evaluations.sessions import rechecks

    row = {
        "session": str(session.id),
        "task": session.task.key,
        "earlier_outcome": session.latest_outcome or None,
        "earlier_score": session.latest_score,
        "counts": False,
    }
    try:
        done = rechecks.recheck(session)
    except rechecks.RecheckRefusedError as refusal:
        return {**row, "outcome": None, "score": None, "pack_version": None, "cause": str(refusal)}
    except CheckerSetupError as error:
        raise click.ClickException(str(error)) from None
    objection = rechecks.why_not_counted(done.verdict)
    return {
        **row,
        "counts": not objection,
        "outcome": done.outcome,
        "score": done.score,
        "pack_version": done.task.pack.version,
        "cause": f"{done.verdict.error} {objection}".strip(),
    }


def _line(row: dict[str, Any]) -> str:
    def verdict(outcome: str | None, score: float | None) -> str:
        return f"{outcome} ({score:.2g})" if score and score < 1 else outcome or "running"

    change = "not checked"
    if row["outcome"]:
        earlier = verdict(row["earlier_outcome"], row["earlier_score"])
        change = f"{earlier} → {verdict(row['outcome'], row['score'])}"
    cause = "".join(each if each.isprintable() else " " for each in row["cause"])
    return f"{row['session']}  {row['task']}  {change}" + (f": {cause}" if cause else "")
