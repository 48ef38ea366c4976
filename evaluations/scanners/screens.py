"""The screens of one request, made smaller. They stay in memory, where no purge could miss them."""

from io import BytesIO
from math import ceil

from PIL import Image, UnidentifiedImageError

from evaluations.store.hashed_files import IMAGES, name_of
from vmcontrol.scaling import Pair, scaled

LONGEST_SIDE = 1280
_PATCH = 28


def tokens_for(size: Pair) -> int:
    """Roughly: Claude and most open models take a token for each patch."""
    width, height = _fitted(size)
    return ceil(width / _PATCH) * ceil(height / _PATCH)


def _fitted(size: Pair) -> Pair:
    return scaled(size, min(1, LONGEST_SIDE / max(size)))


class HeldScreens:
    def __init__(self) -> None:
        self._held: dict[str, bytes] = {}

    def load(self, stored: str) -> str | None:
        """Its name here. None if storage has lost the file, or holds a damaged one."""
        try:
            content = IMAGES.get(stored)
        except FileNotFoundError:
            return None
        try:
            image = Image.open(BytesIO(content)).convert("RGB")
        except (OSError, UnidentifiedImageError, Image.DecompressionBombError):
            return None
        file = BytesIO()
        image = image.resize(_fitted(image.size), Image.Resampling.LANCZOS)
        image.save(file, "WEBP", lossless=True, quality=0, method=0)
        return self.put(file.getvalue(), "webp")

    def put(self, content: bytes, extension: str) -> str:
        self._held[name := name_of(content, extension)] = content
        return name

    def get(self, name: str) -> bytes:
        return self._held[name]
