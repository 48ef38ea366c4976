"""From publishing a picture to its receipt by 200 viewers: `python -m benchmarks.viewers`."""

import asyncio
import json
import multiprocessing
import os
import socket
import struct
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from datetime import datetime, timedelta
from uuid import UUID

from redis.asyncio import Redis
from websockets.asyncio.client import connect
from websockets.typing import Origin

from benchmarks.site import Site, running_site, spread
from benchmarks.tables import row, table

STREAMS, VIEWERS_EACH, SECONDS = 20, 10, 30
FRAMES_A_SECOND, FRAME_BYTES, HEAVY_FRAME_BYTES = 10, 10_000, 300_000
SECONDS_A_STEP = 3
FRAMES = SECONDS * FRAMES_A_SECOND
EVENTS = 2 * (SECONDS // SECONDS_A_STEP)
_SENT_AT = struct.Struct(">d")


def live_sessions() -> list[tuple[UUID, list[str]]]:
    """Each with its viewers' cookies: its rater's, and then researchers'. The last is spare."""
    from django.contrib.auth.models import User
    from django.test import Client
    from django.utils import timezone

    from evaluations import models
    from evaluations.catalog import library
    from evaluations.protocol import events as ev
    from evaluations.protocol.plan import AgentConfig
    from evaluations.sessions import control
    from evaluations.store import traces

    task = library.ensure_starter().tasks.all()[0]
    plan = control.plan_session(task, AgentConfig(kind="noop"), with_rater=True)
    events = traces.stamp([ev.SessionStarted(plan=plan), ev.DesktopReady()], after=0)
    made = []
    for stream in range(STREAMS + 1):
        names = (f"viewer-{stream}-{number}" for number in range(VIEWERS_EACH))
        people = [User.objects.create_user(name, is_staff=name[-1] != "0") for name in names]
        held = {"stage": "working", "lease_expires_at": timezone.now() + timedelta(days=1)}
        session = models.Session.objects.create(task=task, rater=people[0], last_seq=2, **held)
        traces.insert(session.id, events)
        cookies = []
        for person in people:
            (client := Client()).force_login(person)
            cookies.append(client.cookies.output(attrs=[], header="").strip())
        made.append((session.id, cookies))
    return made


def publish_pictures(ids: list[UUID]) -> None:
    from evaluations.store import pubsub
    from evaluations.store.screen_packets import Packet, Tile

    began, noise = time.monotonic(), os.urandom(HEAVY_FRAME_BYTES)
    for tick in range(FRAMES * len(ids)):
        number, stream = divmod(tick, len(ids))
        time.sleep(max(0, began + tick / len(ids) / FRAMES_A_SECOND - time.monotonic()))
        data = noise[: FRAME_BYTES if stream < STREAMS else None] + _SENT_AT.pack(time.monotonic())
        packet = Packet(number, (Tile(0, 0, 1, 1, data),), keyframe=number == 0)
        pubsub.publish(pubsub.screen_channel(ids[stream]), packet.to_bytes())


def take_steps(ids: list[UUID]) -> None:
    """Meanwhile the traces grow, and every viewer is told."""
    from evaluations.protocol.events import ScreenObserved, StepTaken
    from evaluations.sessions.lease import Lease
    from evaluations.sessions.trace_writer import TraceWriter

    traces = [TraceWriter(Lease(each, fence=0)) for each in ids]
    for _ in range(SECONDS // SECONDS_A_STEP):
        for trace in traces:
            trace.append(StepTaken(number=trace.state.steps + 1))
            time.sleep(SECONDS_A_STEP / len(ids) / 2)
            trace.append(ScreenObserved(image="none"))
            time.sleep(SECONDS_A_STEP / len(ids) / 2)


async def through_deskcraft(
    stack: AsyncExitStack, site: Site, session: UUID, cookie: str, *, stalls: bool = False
) -> AsyncIterator[bytes | str]:
    line = socket.create_connection(("127.0.0.1", int(site.url.rpartition(":")[2])))
    opening = connect(
        f"ws{site.url[4:]}/sessions/{session}/socket/",
        sock=line,
        origin=Origin(site.url),
        additional_headers={"Cookie": cookie},
        close_timeout=0.1,
    )
    viewer = await stack.enter_async_context(opening)
    await viewer.recv()
    if stalls:
        viewer.transport.pause_reading()
    return aiter(viewer)


async def straight_from_redis(stack: AsyncExitStack, session: UUID) -> AsyncIterator[bytes | str]:
    from django.conf import settings

    from evaluations.store import pubsub

    client = await stack.enter_async_context(Redis.from_url(settings.REDIS_URL))
    subscription = await stack.enter_async_context(client.pubsub(ignore_subscribe_messages=True))
    await subscription.subscribe(pubsub.screen_channel(session))
    return (message["data"] async for message in subscription.listen())


async def measure(site: Site, sessions: list[tuple[UUID, list[str]]], name: str) -> None:
    from django.db import connection

    delays: list[float] = []
    event_delays: list[float] = []

    async def receive(messages: AsyncIterator[bytes | str]) -> None:
        async for message in messages:
            if isinstance(message, bytes):
                delays.append(time.monotonic() - _SENT_AT.unpack(message[-_SENT_AT.size :])[0])
            else:
                times = (
                    datetime.fromisoformat(each["at"]) for each in json.loads(message)["events"]
                )
                event_delays.extend(time.time() - each.timestamp() for each in times)

    ids, web = [session for session, _ in sessions], site.service("uvicorn")
    async with AsyncExitStack() as stack:
        readers = []
        for session, cookie in ((s, cookie) for s, each in sessions[:STREAMS] for cookie in each):
            if name == "Straight from Redis":
                packets = await straight_from_redis(stack, session)
            else:
                packets = await through_deskcraft(stack, site, session, cookie)
            readers.append(asyncio.create_task(receive(packets)))
        if "stalled" in name:
            await through_deskcraft(stack, site, ids[-1], sessions[-1][1][0], stalls=True)
        await asyncio.sleep(1)
        connection.close()
        fork = multiprocessing.get_context("fork").Process
        jobs = [fork(target=job, args=[ids]) for job in (publish_pictures, take_steps)]
        memory, cpu = web.memory_info().rss, sum(web.cpu_times()[:2])
        for job in jobs:
            job.start()
        for job in jobs:
            await asyncio.to_thread(job.join)
        grown, busy = (web.memory_info().rss - memory) >> 20, sum(web.cpu_times()[:2]) - cpu
        await asyncio.sleep(2)
        for reader in readers:
            reader.cancel()
    lost = STREAMS * VIEWERS_EACH * FRAMES - len(delays)
    cells = [name, *spread(delays), lost]
    if event_delays:
        cells += [*spread(event_delays), STREAMS * VIEWERS_EACH * EVENTS - len(event_delays)]
        cells += [f"{busy / SECONDS:.0%}", f"{grown} MiB"]
    print(row(*cells), flush=True)


def main() -> None:
    # The made-up sessions must not look as if they had lost their workers.
    with running_site(DESKCRAFT_LEASE_SECONDS="3600") as site:
        sessions = live_sessions()
        kinds = ("Pictures: median", "p95", "Lost", "Events: median", "p95", "Lost")
        print(table("Viewers", *kinds, "Web process: CPU", "Its memory grew"))
        for name in ("Straight from Redis", "Deskcraft", "Deskcraft, and one stalled viewer"):
            asyncio.run(measure(site, sessions, name))


if __name__ == "__main__":
    main()
