import io
import random

from PIL import Image

from vmcontrol import encoding
from vmcontrol.rfb.framebuffer import Framebuffer
from vmcontrol.rfb.messages import Rectangle, Update


def test_frames_are_exact_and_equal_screens_are_equal_files():
    framebuffer = Framebuffer((64, 64))
    encoder = encoding.FrameEncoder(framebuffer)
    noise = random.Random(0).randbytes(4 * 64 * 64)
    encodings = []
    for pixels in (noise, noise[::-1], noise):
        framebuffer.apply(Update((64, 64), [Rectangle(0, 0, 64, 64, pixels)]))
        image, webp = encoder.finish()
        assert Image.open(io.BytesIO(webp)).tobytes() == image.tobytes()
        assert image.tobytes() == framebuffer.image.tobytes()
        encodings.append(webp)
    assert encodings[0] == encodings[2] != encodings[1]
