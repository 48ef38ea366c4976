"""Drawing on stored screens, shrinking them, and comparing them."""

from collections.abc import Sequence
from io import BytesIO

from PIL import Image, ImageChops, ImageDraw

from evaluations.protocol.marks import Mark

Box = tuple[int, int, int, int]

_CARET_WIDTH, _CARET_HEIGHT = 4, 64
_THUMBNAIL_SIZE = (640, 640)


def with_marks(webp: bytes, marks: Sequence[Mark]) -> bytes:
    """Around what is marked, so that it stays in sight."""
    image = _open(webp)
    pen = ImageDraw.Draw(image)
    unit = max(2, image.width // 480)
    for mark in marks:
        left, top, right, bottom = mark.box
        margin = unit * (6 if mark.is_point else 1)
        shape = pen.ellipse if mark.is_point else pen.rectangle
        around = (left - margin, top - margin, right + margin, bottom + margin)
        shape(around, outline="magenta", width=unit)
    file = BytesIO()
    image.save(file, "WEBP", lossless=True, quality=0, method=0)
    return file.getvalue()


def thumbnail(content: bytes) -> bytes:
    """As a JPEG."""
    image, file = _open(content), BytesIO()
    image.thumbnail(_THUMBNAIL_SIZE)
    image.save(file, "JPEG", quality=80)
    return file.getvalue()


def difference(
    recorded: bytes, reached: bytes, *, ignore_caret: bool = True
) -> tuple[Box | None, float]:
    """Where two screens differ, and in what share of their pixels."""
    one, other = _open(recorded), _open(reached)
    if one.size != other.size:
        return (0, 0, *other.size), 1
    red, green, blue = ImageChops.difference(one, other).split()
    changed = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    box = changed.getbbox()
    if box and is_caret(box) and ignore_caret:
        return None, 0
    return box, 1 - changed.histogram()[0] / (one.width * one.height)


def is_caret(box: Box) -> bool:
    return box[2] - box[0] <= _CARET_WIDTH and box[3] - box[1] <= _CARET_HEIGHT


def _open(content: bytes) -> Image.Image:
    return Image.open(BytesIO(content)).convert("RGB")
