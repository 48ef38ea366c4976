"""`deskcraft run`: resuming its unfinished run or starting one, and seeing it to its end."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import click

from deskcraft.cli import run_output, task_batch
from deskcraft.cli.common import Refused, say
from deskcraft.launcher import locks
from deskcraft.launcher.services import ServicesError
from deskcraft.serving.offers import Offer
from deskcraft.serving.pool import PoolServer
from evaluations.agents.remote.pool_wire import MOST_SLOTS
from evaluations.catalog import pools
from evaluations.models import Study
from evaluations.sessions import pool_servers, pool_tokens, trials
from evaluations.studies import lifecycle, runs, scheduler
from evaluations.studies.design import StudyRefusedError
from evaluations.studies.preview import Preview
from evaluations.studies.queue.claims import UNMETERED
from evaluations.studies.runs import RunDesign
from evaluations.studies.scheduler import ALL_FAIL
from evaluations.text import counted

_GOES_ON = "The same command goes on from here."


def run_to_end(
    design: RunDesign,
    served: Offer | None,
    *,
    all_or_none: bool,
    retry: bool,
    mix_builds: bool,
    as_json: bool,
) -> None:
    """With `all_or_none`, a task that cannot run is refused. Otherwise it is passed over, aloud."""
    try:
        with contextlib.ExitStack() as stack:
            found = _claim_earlier(design, stack, retry) or _preview(design, all_or_none)
            if isinstance(found, Study):
                runs.require_same_builds(found, mix=mix_builds)
            # The site outlasts the workers, so that a remote agent can still learn of the end.
            site = stack.enter_context(_site_for(design))
            workers = stack.enter_context(task_batch.workers(design.agent, design.user_model))
            if isinstance(found, Study):
                runs.resume(run := found, retry=retry)
                say(run_output.resuming(run))
            else:
                run = _start(found, design, stack)
            with _stopping(run):
                if served:
                    stack.enter_context(_serving(run, served))
                hindrance = run_output.follow(run, workers, site, as_json=as_json)
            if hindrance == UNMETERED:
                # It could never go on.
                lifecycle.cancel(run)
                raise Refused(f"{hindrance} Run without that limit.")
            if not hindrance:
                runs.finish(run)
    except StudyRefusedError as refusal:
        raise Refused(str(refusal)) from None
    except KeyboardInterrupt:
        say(f"Stopped. {_GOES_ON}")
        raise click.exceptions.Exit(task_batch.INTERRUPTED_STATUS) from None
    run_output.conclude(run)
    if hindrance == ALL_FAIL:
        cause = run_output.cause_of(run, *trials.RETRIED)
        raise click.ClickException(f"The run is paused. {hindrance} {cause} {_GOES_ON}")
    if hindrance:
        say(f"The run is unfinished. {hindrance}")
    if fault := run_output.cause_of(run, trials.Standing.SYSTEM_FAULT):
        raise click.ClickException(fault)


def _claim_earlier(design: RunDesign, stack: contextlib.ExitStack, retry: bool) -> Study | None:
    """The latest of these settings that is unfinished, or with `retry` any, and is not followed."""
    with locks.lock("runs"):
        for run in runs.earlier(design):
            is_due = retry or run.state in Study.UNDER_WAY
            if is_due and stack.enter_context(_following(run)):
                return run
    if retry:
        raise Refused("There is no run of these settings to retry.")
    return None


@contextlib.contextmanager
def _following(run: Study) -> Iterator[bool]:
    with locks.lock(name := f"run-{run.pk}", wait=False) as taken:
        yield taken
        if taken and run.state == Study.State.CLOSED:
            locks.path_of(name).unlink()


def _preview(design: RunDesign, all_or_none: bool) -> Preview:
    planned = runs.preview(design)
    causes = Counter(cause for tasks in planned.left_out.values() for _, cause in tasks)
    for cause, count in causes.items():
        if all_or_none:
            raise Refused(cause)
        say(f"Not run{f' ({count} tasks)' if count > 1 else ''}: {cause}")
    if not planned.runnable:
        raise Refused(f"No task in the pack {design.tasks[0].pack.name} can run.")
    return planned


def _start(planned: Preview, design: RunDesign, stack: contextlib.ExitStack) -> Study:
    # Or another command could take its name, or take it for one that was left unfinished.
    with locks.lock("runs"):
        run = runs.start(design, planned)
        stack.enter_context(_following(run))
    say(f"Starting the run {run}: {counted(planned.sessions, 'trial')}.")
    if planned.desktops:
        say(planned.desktops)
    if others := runs.other_unfinished(run):
        hint = "To delete one: deskcraft discard NAME"
        say(f"Unfinished, with this pack and agent: {', '.join(others)}. {hint}")
    return run


@contextlib.contextmanager
def _stopping(run: Study) -> Iterator[None]:
    """What Ctrl+C stopped stays so. What was stopped with Deskcraft goes on with it."""
    try:
        yield
    except KeyboardInterrupt:
        with contextlib.suppress(StudyRefusedError):
            lifecycle.pause(run)
        lifecycle.stop_sessions(run)
        raise
    except ServicesError as error:
        lifecycle.stop_sessions(run)
        raise ServicesError(f"{error} {_GOES_ON}") from None


@contextlib.contextmanager
def _serving(run: Study, offer: Offer) -> Iterator[None]:
    """As a pool that is this run's alone, and is in no list of agents."""
    from deskcraft.launcher.remote_site import own_site

    # What a killed command left has lost its agent's memory. A stop costs its trial no try.
    lifecycle.stop_sessions(run)
    pool_servers.dismiss_all(key := pools.key_of_run(run.pk))
    slots, token = min(scheduler.all_slots(), MOST_SLOTS), pool_tokens.run_token(run.pk)
    with own_site() as site:
        server = PoolServer(site, token, replace(offer, name=key), slots, report=lambda _: None)
        with server.in_background():
            yield


def _site_for(design: RunDesign) -> contextlib.AbstractContextManager[str]:
    if not design.agent.needs_invitation:
        return contextlib.nullcontext("")
    from deskcraft.launcher.remote_site import serving

    return serving()
