import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.store.screen_packets import Packet, peek
from frontend.live.screen_queue import MOST_PACKETS, ScreenQueue


async def drain(queue):
    """What a reader gets before it has to wait."""
    got = []

    async def read():
        while True:
            got.append(peek(await queue.get()))

    reader = asyncio.create_task(read())
    await asyncio.sleep(0)
    reader.cancel()
    return got


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["delta", "burst", "keyframe", "lost", "read"]), max_size=30))
def test_a_viewer_gets_a_delta_only_on_top_of_the_packet_before_it(happenings):
    async def run():
        queue, number, got = ScreenQueue(), 0, []
        for what in [*happenings, "keyframe", "delta", "read"]:
            if what == "read":
                got += (batch := await drain(queue))
                assert len(batch) <= MOST_PACKETS
                continue
            for _ in range(2 * MOST_PACKETS if what == "burst" else 1):
                number += 1
                if what != "lost":
                    queue.put(Packet(number, (), what == "keyframe").to_bytes())
        return got, number

    got, last = asyncio.run(run())
    for index, (number, keyframe) in enumerate(got):
        assert keyframe or (index > 0 and got[index - 1][0] == number - 1)
    assert got[-1] == (last, False)


def test_a_stalled_viewer_asks_for_a_keyframe_only_once_it_reads_again():
    queue = ScreenQueue()
    for number in range(MOST_PACKETS + 1):
        queue.put(Packet(number, (), number == 0).to_bytes())
    assert not queue.wants_keyframe
    asyncio.run(drain(queue))
    assert queue.wants_keyframe
