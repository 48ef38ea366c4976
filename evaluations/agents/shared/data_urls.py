"""Screenshots as data URLs, in formats that every server reads. Many cannot read WebP."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from io import BytesIO

from PIL import Image

from evaluations.agents.base import ImageStore
from vmcontrol.scaling import Pair

# How each type of file begins in base64. A data URL's own claim is often wrong.
EXTENSIONS = {"iVBORw0KGgo": "png", "/9j/": "jpeg", "UklGR": "webp"}
ENCODED_IMAGE = re.compile(rf"(data:image/[\w.+-]+;base64,)?({'|'.join(EXTENSIONS)})[\w+/]{{20}}")
_LARGEST_PNG = 1_500_000


class ScreenUrls:
    """Keeps the images of the latest request encoded, since the next one repeats most of them."""

    def __init__(self, fit: Callable[[Pair], Pair]) -> None:
        self._fit = fit
        self._urls: dict[str, str] = {}

    def urls(
        self, frames: Iterable[str], store: ImageStore, check_cancel: Callable[[], None]
    ) -> dict[str, str]:
        wanted = set(frames)
        self._urls = {frame: url for frame, url in self._urls.items() if frame in wanted}
        for frame in wanted - self._urls.keys():
            check_cancel()
            image = Image.open(BytesIO(store.get(frame))).convert("RGB")
            check_cancel()
            image = image.resize(self._fit(image.size), Image.Resampling.LANCZOS)
            check_cancel()
            self._urls[frame] = data_url(image)
        return dict(self._urls)


def data_url(image: Image.Image) -> str:
    file, kind = BytesIO(), "png"
    image.save(file, "PNG", compress_level=3)
    if file.tell() > _LARGEST_PNG:
        file, kind = BytesIO(), "jpeg"
        image.save(file, "JPEG", quality=85)
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"
