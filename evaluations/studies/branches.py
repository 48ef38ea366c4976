"""Going back to a step of a session, as a new session."""

from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction

from evaluations.accounts.people import actor_name, is_researcher
from evaluations.fleet.choice import obstacle
from evaluations.fleet.hosts import live_hosts, recorded_offers
from evaluations.fleet.offers import probe
from evaluations.guardrails.choice import parse_policy
from evaluations.jobs import dispatch
from evaluations.models import Session
from evaluations.protocol.branching import NoSuchStepError, approved, inherit, is_online, routes
from evaluations.protocol.events import Event, SessionStarted
from evaluations.protocol.fold import fold
from evaluations.protocol.plan import Origin
from evaluations.protocol.takeover import why_no_correction
from evaluations.sessions import budget, control, pool_slots, rater_allowance
from evaluations.sessions.planning import SessionRefusedError, require_trust
from evaluations.store import traces
from evaluations.studies import enrolment

MOST_LIVE_BRANCHES = 3


class UnconfirmedError(SessionRefusedError):
    """The way back repeats actions on a desktop with a network, and no one has agreed to that."""

    def __init__(self, inherited: list[Event], count: int) -> None:
        actions = "1 earlier action" if count == 1 else f"up to {count:,} earlier actions"
        super().__init__(
            f"Going back repeats {actions}, and this desktop has a network. "
            "Anything that was sent or bought may be sent or bought again."
        )
        self.approved = approved(inherited)


def correct_step(parent: Session, step: int, rater: User, *, may_repeat: bool = False) -> Session:
    """A branch in which the rater has the desktop at once. Their own parent ends, if it is live."""
    is_theirs = parent.rater_id == rater.pk
    if is_theirs and (cause := why_no_correction(traces.load_state(parent.id))):
        raise SessionRefusedError(cause)
    branch = branch_session(parent, step, rater, may_repeat=may_repeat, correcting=True)
    if is_theirs:
        control.stop_for_correction(parent, rater)
    return branch


def branch_session(
    parent: Session, step: int, rater: User, *, may_repeat: bool = False, correcting: bool = False
) -> Session:
    """The parent stays as it is. Raises `SessionRefusedError`, such as `UnconfirmedError`."""
    _check(parent, rater)
    try:
        origin = Origin(session=str(parent.id), step=step)
        *inherited, branched = inherit(
            list(traces.read_events(parent.id)), origin, actor_name(rater), correcting=correcting
        )
    except NoSuchStepError as error:
        raise SessionRefusedError(str(error)) from None
    if parent.rater_id != rater.pk:
        inherited[0] = _unbarred(inherited[0])
    events = [*inherited, *traces.stamp([branched], after=len(inherited))]
    # From the setup, since a checkpoint may be gone by the time that a worker looks for it.
    repeated = routes(events)[-1].inputs if _is_online(parent) else 0
    with transaction.atomic():
        if parent.study:
            enrolment.locked(parent.study)
        withdrawn = Session.objects.filter(pk=parent.pk, withdrawn=True).exists()
        if withdrawn and not is_researcher(rater):
            raise SessionRefusedError("The session was withdrawn from its study.")
        live = rater.sessions.exclude(parent=None).exclude(stage="ended")
        if correcting:
            if again := _correction_under_way(parent, step, rater):
                return again
            live = live.exclude(pk=parent.pk)
        if live.count() >= MOST_LIVE_BRANCHES:
            raise SessionRefusedError(
                f"You have {MOST_LIVE_BRANCHES} branches running. End one first."
            )
        state = fold(events)
        rater_allowance.require(rater, state.plan)
        # Last, so that no one is asked about a branch that cannot start.
        if repeated and not may_repeat:
            raise UnconfirmedError(inherited, repeated)
        branch = Session.objects.create(
            parent=parent,
            branch_step=step,
            withdrawn=withdrawn,
            rater=rater,
            task=parent.task,
            study=parent.study,
            agent=parent.agent,
            desktop_backend=parent.desktop_backend,
            desktop_image=parent.desktop_image,
            desktop_network=parent.desktop_network,
            **traces.summary(state),
        )
        traces.insert(branch.id, events)
        pool_slots.enter(branch, state.plan.agent)
        transaction.on_commit(dispatch.wake_all_hosts)
    return branch


def unrated_original(session: Session, rater: User) -> Session | None:
    """The trial that this branch's correction ended, while its rater has yet to rate it."""
    original = session
    while original.parent:
        original = original.parent
    is_due = original.end_reason == "corrected" and original.rater_id == rater.pk
    if original == session or not is_due or original.ratings.filter(rater=rater).exists():
        return None
    return original


def family(session: Session) -> list[tuple[UUID, int]]:
    """The whole tree that the session is in, depth first, with each member's depth."""
    root = session
    while root.parent:
        root = root.parent
    members, waiting = [], [(root.id, 0)]
    while waiting:
        members.append(member := waiting.pop())
        children = Session.objects.filter(parent=member[0]).order_by("-branch_step", "-created_at")
        waiting += [(child, member[1] + 1) for child in children.values_list("id", flat=True)]
    return members


def _correction_under_way(parent: Session, step: int, rater: User) -> Session | None:
    """A second click, or a request that is sent again, leads to the same branch."""
    User.objects.select_for_update().get(pk=rater.pk)
    live = parent.branches.filter(rater=rater, branch_step=step).exclude(stage="ended")
    return next((each for each in live if traces.load_state(each.id).correction), None)


def _is_online(session: Session) -> bool:
    desktop = session.desktop_backend, session.desktop_image
    offers = probe(*desktop), *recorded_offers(live_hosts(), *desktop)
    capabilities = {name for offer in offers for name in offer.capabilities}
    return is_online(traces.read_plan(session.id), capabilities)


def _unbarred(started: Event) -> Event:
    """A study's bars are for its raters, and not for a researcher who looks into their work."""
    assert isinstance(started, SessionStarted)
    return started.model_copy(update={"plan": started.plan.model_copy(update={"barred": ()})})


def _check(parent: Session, rater: User) -> None:
    # A reviewer knows the task's later phases, so they get no live work on it.
    if not (parent.rater_id == rater.pk or is_researcher(rater)):
        raise SessionRefusedError("Only the session's rater, or a researcher, can branch it.")
    if parent.rater_id == rater.pk and "rewind" in traces.read_plan(parent.id).barred:
        raise SessionRefusedError("This study does not let raters rewind.")
    # Its plan came from a file, and could send a key of ours to any address.
    if parent.imported_from:
        raise SessionRefusedError("The session was imported, so it cannot be branched here.")
    if study := parent.study:
        if cause := budget.exhaustion(study):
            raise SessionRefusedError(cause)
        if study.state not in (study.State.DRAFT, study.State.RUNNING) and not is_researcher(rater):
            raise SessionRefusedError(f"The study is {study.state}, so no session can start in it.")
    pinned = traces.read_plan(parent.id).policy
    if pinned.domains or pinned.secrets:
        require_trust(parent.task, parse_policy(study.policy if study else {}))
    backend, image, network = parent.desktop_backend, parent.desktop_image, parent.desktop_network
    if cause := obstacle(parent.task, backend, image, live_hosts(), network):
        raise SessionRefusedError(cause)
