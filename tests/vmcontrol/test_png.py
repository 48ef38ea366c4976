import io
import random

import pytest
from PIL import Image

from vmcontrol import png


@pytest.mark.parametrize(("mode", "size"), [("RGB", (1, 1)), ("RGB", (37, 21)), ("RGBA", (2, 90))])
def test_pillow_reads_back_every_pixel(mode, size):
    image = Image.frombytes(mode, size, random.Random(1).randbytes(len(mode) * size[0] * size[1]))
    content = png.encode(image)
    Image.open(io.BytesIO(content)).verify()
    assert Image.open(io.BytesIO(content)).tobytes() == image.convert("RGB").tobytes()
