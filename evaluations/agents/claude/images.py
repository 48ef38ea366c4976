"""Screenshots and zooms in a form that the API takes."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO

from PIL import Image

from evaluations.agents.base import ImageStore
from vmcontrol.scaling import Pair, Region, View, scaled

# 10 MB once it is base64.
_LARGEST_FILE = 7_500_000


@dataclass(frozen=True)
class Picture:
    name: str
    file_size: int


class Pictures:
    """Makes the pictures of one step. What is not a native frame goes into the store."""

    def __init__(self, store: ImageStore, view: View, check_cancel: Callable[[], None]) -> None:
        self.view = view
        self._store = store
        self._check_cancel = check_cancel
        self._made: dict[tuple[str, Region | None], Picture] = {}

    def of(self, frame: str, region: Region | None = None) -> Picture:
        """The whole frame, or a region of it enlarged to the size of a screenshot."""
        if (frame, region) not in self._made:
            self._check_cancel()
            self._made[frame, region] = self._zoom(frame, region) if region else self._whole(frame)
        return self._made[frame, region]

    def _whole(self, frame: str) -> Picture:
        content = self._store.get(frame)
        image = Image.open(BytesIO(content))
        if image.size == self.view.size and len(content) <= _LARGEST_FILE:
            return Picture(frame, len(content))
        return self._put(image, self.view.size, lossless=True)

    def _zoom(self, frame: str, region: Region) -> Picture:
        crop = Image.open(BytesIO(self._store.get(frame))).crop(region)
        width, height = self.view.size
        size = scaled(crop.size, min(width / crop.width, height / crop.height))
        # Enlarged pixels are smooth, which costs a lossless encoding many times the bytes.
        return self._put(crop, size, lossless=False)

    def _put(self, image: Image.Image, size: Pair, *, lossless: bool) -> Picture:
        image = image.convert("RGB")
        self._check_cancel()
        image = image.resize(size, Image.Resampling.LANCZOS)
        self._check_cancel()
        content = _encode(image, lossless=lossless)
        if len(content) > _LARGEST_FILE:
            content = _encode(image, lossless=False)
        return Picture(self._store.put(content, "webp"), len(content))


def _encode(image: Image.Image, *, lossless: bool) -> bytes:
    file = BytesIO()
    # For a lossless file, `quality` is the effort spent.
    image.save(file, "WEBP", lossless=lossless, quality=0 if lossless else 92, method=0)
    return file.getvalue()
