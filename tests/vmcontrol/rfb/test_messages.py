import contextlib
import io
import struct
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.support.desktops.rfb_bytes import GREETING, SIZE, header, update
from vmcontrol.errors import DesktopError
from vmcontrol.rfb import messages
from vmcontrol.rfb.framebuffer import Feed, Framebuffer
from vmcontrol.rfb.messages import Rectangle, Update, read_update
from vmcontrol.rfb.tight import TightDecoder
from vmcontrol.rfb.wire import ProtocolError

seeded = settings(derandomize=True, deadline=None)


@st.composite
def rectangles(draw):
    x, y = draw(st.integers(0, SIZE[0] - 1)), draw(st.integers(0, SIZE[1] - 1))
    width = draw(st.integers(1, min(20, SIZE[0] - x)))
    height = draw(st.integers(1, min(20, SIZE[1] - y)))
    pixel = draw(st.sampled_from([b"\0\0\0\0", b"\0\0\0\xff", b"\1\0\0\0", b"\3\2\1\0"]))
    return Rectangle(x, y, width, height, pixel * width * height)


def reader(data):
    stream = io.BytesIO(data)

    def read(count):
        assert 0 <= count <= 2**20, "believed a length"
        if len(chunk := stream.read(count)) < count:
            raise EOFError
        return chunk

    return read


@seeded
@given(st.lists(rectangles(), max_size=8), st.sampled_from([b"", b"\2", b"\3...\0\0\0\2hi"]))
def test_rectangles_are_read_as_sent(sent, aside):
    data = update(*(header(r.x, r.y, r.width, r.height) + r.pixels for r in sent))
    read = reader((aside + data) * 2)
    assert read_update(read, SIZE) == read_update(read, SIZE) == Update(SIZE, sent)


sides = st.integers(0, 100) | st.integers(0, 65535)
headers = st.builds(header, sides, sides, sides, sides, st.sampled_from([0, 1, -223, -258, -261]))


@seeded
@given(st.binary(max_size=60) | st.lists(headers, max_size=4).map(lambda parts: update(*parts)))
def test_any_bytes_give_an_update_within_the_screen_or_a_protocol_error(data):
    with contextlib.suppress(ProtocolError, EOFError):
        result = read_update(reader(data + bytes(40_000)), SIZE)
        assert max(result.size) <= messages.MAX_SIDE
        for r in result.rectangles:
            assert r.x + r.width <= result.size[0]
            assert r.y + r.height <= result.size[1]


@pytest.mark.parametrize(
    "data",
    [
        update(header(0, 0, 65535, 65535)),
        update(header(90, 0, 7, 1)),
        update(*[header(0, 0, *SIZE) + bytes(4 * SIZE[0] * SIZE[1])] * 4),
        update(header(0, 0, 65535, 65535, messages.DESKTOP_SIZE)),
        update(header(0, 0, 1, 1, 16)),
        b"\3...\xff\xff\xff\xff",
        b"\x77",
    ],
    ids=["huge", "outside", "endless", "huge resize", "encoding", "huge text", "unknown"],
)
def test_a_hostile_message_is_refused(data):
    with pytest.raises(ProtocolError):
        read_update(reader(data), SIZE)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"HTTP/1.1 400", "does not speak"),
        (b"RFB 003.008\n\x01\x02", "password"),
        (b"RFB 003.008\n\x01\x13", r"security types \[19\]"),
        (b"RFB 003.008\n\0\0\0\0\4busy", "refused.*busy"),
        (b"RFB 003.003\n\0\0\0\0\0\0\0\4busy", "refused.*busy"),
        (GREETING + struct.pack("!HH16xI", 65535, 65535, 0), "65535x65535"),
        (GREETING + struct.pack("!HH16xI", 800, 600, 2**31), "announced a text"),
    ],
)
def test_a_bad_handshake_names_the_cause(data, cause):
    with pytest.raises(DesktopError, match=cause):
        messages.handshake(reader(data), lambda data: None)


@seeded
@given(st.lists(st.lists(st.lists(rectangles(), max_size=5), max_size=3), max_size=4))
def test_patches_rebuild_the_screen_and_each_changes_something(batches):
    framebuffer = Framebuffer(SIZE)
    feed = Feed(framebuffer)
    canvas, truth = feed.read(0)[0].image, Image.new("RGB", SIZE)
    for updates in batches:
        for areas in updates:
            framebuffer.apply(Update(SIZE, areas))
            for r in areas:
                truth.paste(tuple(r.pixels[2::-1]), (r.x, r.y, r.x + r.width, r.y + r.height))
        for patch in feed.read(0):
            before = canvas.tobytes()
            canvas.paste(patch.image, (patch.x, patch.y))
            assert canvas.tobytes() != before
        assert canvas.tobytes() == truth.tobytes()


def test_a_resized_screen_comes_as_one_whole_patch():
    framebuffer = Framebuffer(SIZE)
    feed = Feed(framebuffer)
    feed.read(0)
    framebuffer.apply(read_update(reader(update(header(0, 0, 50, 40, -223))), SIZE))
    assert [patch.image.size for patch in feed.read(0)] == [(50, 40)]


def packed(stream, data):
    if len(data) < 12:
        return data
    data = stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH)
    low, middle, high = len(data) & 127, len(data) >> 7 & 127, len(data) >> 14
    length = [low | 128, middle | 128, high] if high else [low | 128, middle] if middle else [low]
    return bytes(length) + data


def gradient_differences(rows):
    def at(x, y, channel):
        return rows[y][x][channel] if min(x, y) >= 0 else 0

    return bytes(
        (at(x, y, c) - min(max(at(x - 1, y, c) + at(x, y - 1, c) - at(x - 1, y - 1, c), 0), 255))
        % 256
        for y in range(len(rows))
        for x in range(len(rows[0]))
        for c in range(3)
    )


def tight_body(rows, style, streams, number, reset):
    if reset:
        streams[number] = zlib.compressobj()
    colours = sorted({pixel for row in rows for pixel in row})
    control = number << 4 | reset << number
    if style == "copy" or (style == "palette" and len(colours) > 256):
        return bytes([control]) + packed(streams[number], b"".join(map(b"".join, rows)))
    if style == "gradient":
        return bytes([control | 64, 2]) + packed(streams[number], gradient_differences(rows))
    if len(colours) == 1:
        return bytes([128 | reset << number]) + colours[0]
    indexes = [[colours.index(pixel) for pixel in row] for row in rows]
    if len(colours) == 2:
        indexes = [
            [
                sum(bit << 7 - i for i, bit in enumerate(row[x : x + 8]))
                for x in range(0, len(row), 8)
            ]
            for row in indexes
        ]
    data = packed(streams[number], b"".join(map(bytes, indexes)))
    return bytes([control | 64, 1, len(colours) - 1]) + b"".join(colours) + data


@st.composite
def pictures(draw):
    chance = draw(st.randoms(use_true_random=True))
    width, height = draw(st.sampled_from([(1, 1), (3, 1), (4, 1), (9, 7), (16, 12), SIZE]))
    colours = [chance.randbytes(3) for _ in range(draw(st.sampled_from([1, 2, 3, 256, 9000])))]
    return [chance.choices(colours, k=width) for _ in range(height)]


styles = st.sampled_from(["copy", "palette", "gradient"])


@settings(seeded, max_examples=60)
@given(st.lists(st.tuples(pictures(), styles, st.integers(0, 3), st.booleans()), max_size=5))
def test_compressed_rectangles_are_exact(sent):
    streams, decoder = [zlib.compressobj() for _ in range(4)], TightDecoder()
    for rows, style, number, reset in sent:
        size = len(rows[0]), len(rows)
        body = tight_body(rows, style, streams, number, reset)
        read = reader(update(header(0, 0, *size, messages.TIGHT) + body) + b"!")
        (part,) = read_update(read, SIZE, decoder).rectangles
        image = Image.frombytes("RGB", size, part.pixels, "raw", "BGRX")
        assert image.tobytes() == b"".join(map(b"".join, rows))
        assert read(1) == b"!"


@seeded
@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 255), st.integers(0, 3), st.binary())
def test_any_compressed_bytes_fill_their_rectangle_or_are_refused(width, height, how, kind, rest):
    data = update(header(0, 0, width, height, messages.TIGHT) + bytes([how, kind]) + rest)
    with contextlib.suppress(ProtocolError, EOFError):
        for part in read_update(reader(data + bytes(2000)), SIZE, TightDecoder()).rectangles:
            assert len(part.pixels) == 4 * width * height


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"\0" + packed(zlib.compressobj(), bytes(1_000_000)), "do not fit"),
        (b"\0" + packed(zlib.compressobj(), bytes(100)), "do not fit"),
        (b"\0\xff\xff\xff", "announced"),
        (b"\0\4junk", "corrupt"),
        (b"\x40\7", "unknown filter"),
        (b"\x90", "not offered"),
    ],
    ids=["bomb", "short", "huge", "corrupt", "filter", "jpeg"],
)
def test_hostile_compression_is_refused(body, cause):
    data = update(header(0, 0, 10, 10, messages.TIGHT) + body)
    with pytest.raises(ProtocolError, match=cause):
        read_update(reader(data), SIZE, TightDecoder())


@pytest.mark.parametrize(
    ("theirs", "offer", "ours"),
    [
        (b"003.003", b"\0\0\0\1", b"RFB 003.003\n"),
        (b"003.005", b"\0\0\0\1", b"RFB 003.003\n"),
        (b"003.007", b"\2\x10\1", b"RFB 003.007\n\1"),
        (b"003.008", b"\1\1\0\0\0\0", b"RFB 003.008\n\1"),
        (b"005.000", b"\1\1\0\0\0\0", b"RFB 003.008\n\1"),
    ],
)
def test_every_version_is_spoken(theirs, offer, ours):
    sent = []
    greeting = b"RFB %s\n%s" % (theirs, offer) + struct.pack("!HH16xI", 800, 600, 0)
    assert messages.handshake(reader(greeting), sent.append) == (800, 600)
    assert b"".join(sent).startswith(ours + b"\0\0")
