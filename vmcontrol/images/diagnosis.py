"""Finding out whether this machine can build images, and whether those that it has are whole."""

from collections.abc import Iterator

from vmcontrol.images.builder import missing_packages
from vmcontrol.images.qcow import ImageError
from vmcontrol.images.store import ImageStore
from vmcontrol.interfaces import Diagnosis


def diagnose(store: ImageStore) -> Iterator[Diagnosis]:
    missing = missing_packages()
    detail = f"missing: {', '.join(missing)}" if missing else "installed"
    remedy = f"scripts/install-images, or sudo apt-get install {' '.join(missing)}"
    yield Diagnosis("Image builder", not missing, detail, remedy, optional=True)
    if not store.names():
        yield Diagnosis("Images", False, "none yet", "deskcraft image build", optional=True)
    for name in store.names():
        yield _check_image(store, name)
    if kept := store.retired():
        detail = f"{kept}, each kept until its last sandbox ends"
        yield Diagnosis("Earlier builds", True, detail)


def _check_image(store: ImageStore, name: str) -> Diagnosis:
    subject = f"Image {name}"
    try:
        image = store.verify(name)
    except ImageError as error:
        return Diagnosis(subject, False, str(error))
    detail = f"build {image.build}, checked"
    if image.is_built and not image.contents:
        remedy = f"For sandboxes too, build it again: deskcraft image build {name}"
        return Diagnosis(subject, False, f"{detail}, for virtual machines only", remedy, True)
    return Diagnosis(subject, True, detail)
