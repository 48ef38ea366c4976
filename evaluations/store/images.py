"""Content-addressed files behind Django's storage API."""

import hashlib
import re

from django.core.files.storage import default_storage

from evaluations.store.storage import keep

CONTENT_TYPES = {
    "webp": "image/webp",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "jpg": "image/jpeg",
    "clip": "application/octet-stream",
}
_NAME = re.compile(rf"[0-9a-f]{{64}}\.({'|'.join(CONTENT_TYPES)})")


class StoredImages:
    def put(self, content: bytes, extension: str) -> str:
        name = f"{hashlib.sha256(content).hexdigest()}.{extension}"
        keep(_path(name), content)
        return name

    def get(self, name: str) -> bytes:
        with default_storage.open(_path(name)) as file:
            return bytes(file.read())


def content_type(name: str) -> str:
    return CONTENT_TYPES[name.rpartition(".")[2]]


def _path(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not an image's name")
    return f"images/{name[:2]}/{name}"
