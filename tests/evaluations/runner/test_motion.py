from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.runner.motion_clips import MAX_CLIP_BYTES, Clip
from evaluations.store.screen_packets import Packet, Tile, peek
from tests.support.screen_packets import read_packets

short = st.integers(0, 2**16 - 1)
long = st.integers(0, 2**32 - 1)
tiles = st.builds(Tile, short, short, short, short, st.binary(max_size=20))
packets = st.builds(Packet, long, st.lists(tiles, max_size=3).map(tuple), st.booleans(), long)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(packets, min_size=1, max_size=3))
def test_packets_read_back_as_written(written):
    data = b"".join(packet.to_bytes() for packet in written)
    assert list(read_packets(data)) == written
    assert peek(data) == (written[0].number, written[0].keyframe)


def test_a_clip_keeps_only_what_is_still_visible_at_each_frames_end():
    corner, window, later = (
        Tile(0, 0, 5, 5, b"a"),
        Tile(9, 9, 50, 50, b"b"),
        Tile(9, 9, 60, 60, b"c"),
    )
    clip = Clip()
    clip.add([corner, window], 210)
    clip.add([later], 390)
    assert clip.to_bytes() == b""
    clip.add([corner], 400)
    assert list(read_packets(clip.to_bytes())) == [Packet(0, (corner, later), milliseconds=200)]


def test_a_clip_stops_growing_at_its_limit():
    clip = Clip()
    for frame in range(100):
        clip.add([Tile(0, 0, 9, 9, bytes(100_000))], frame * 200)
    assert 0 < len(clip.to_bytes()) <= MAX_CLIP_BYTES
