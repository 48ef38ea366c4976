"""Hosts' rows, and a backend with little room."""

import threading
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from evaluations.fleet import backends
from evaluations.fleet.offers import BackendReport, Offer
from evaluations.models import Host
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.errors import DesktopError, NoRoomError
from vmcontrol.interfaces import ImageInfo


def add_host(name, *images, silent_for=0, slots=4):
    """Another machine, with the sandbox and these `Offer`s of libvirt images."""
    base = next((each for each in images if each.image == "base"), None)
    default = base.model_copy(update={"image": ""}) if base else Offer(problem="base is not built")
    reports = [
        BackendReport(name="sandbox", default=Offer(), free_bytes=2**35),
        BackendReport(name="libvirt", default=default, images=list(images), free_bytes=2**35),
    ]
    return Host.objects.create(
        name=name,
        seen_at=timezone.now() - timedelta(seconds=silent_for),
        slots=slots,
        backends=[report.model_dump(mode="json") for report in reports],
    )


class Cramped(SandboxBackend):
    """Real sandboxes that share two units of memory. `small` takes one, and `large` both."""

    def __init__(self, folder):
        super().__init__(folder)
        self.sizes = {"small": 1, "large": 2}
        self.may_boot = threading.Event()
        self.may_boot.set()
        self.booting = threading.Event()
        self.refuses = False
        self.parked = set()
        """They give their room back, though a sandbox goes on running."""
        self.may_park = lambda: True
        self._started = {}

    def capabilities(self, image=""):
        return frozenset({"checkpoints"} if image == "large" else ())

    def park(self, name):
        if not self.may_park():
            raise DesktopError("the disk is full")
        self.parked.add(name)

    def attach(self, name):
        if name in self.parked and self.refuses:
            raise NoRoomError("full")
        self.parked.discard(name)
        return super().attach(name)

    def images(self):
        return [ImageInfo(name, "") for name in self.sizes]

    def software(self, image=""):
        return super().software()

    def room(self, spec):
        if spec.image not in self.sizes:
            raise DesktopError(f"there is no image {spec.image!r}")
        taken = sum(self.sizes[self._started[name]] for name in set(self.names()) - self.parked)
        return (2 - taken) // self.sizes[spec.image]

    def start(self, name, spec):
        if self.refuses or not self.room(spec):
            raise NoRoomError("full")
        self.booting.set()
        self.may_boot.wait()
        self._started[name] = spec.image
        return super().start(name, replace(spec, image=""))

    def describe(self, name):
        return {"image": self._started[name]}

    def explain(self, name):
        return "its power was cut"


def install_cramped(monkeypatch):
    backend = Cramped(settings.DESKCRAFT_HOME / "cramped")
    kind = backends.Kind(
        "Cramped", lambda _: backend, lambda: settings.DESKCRAFT_HOME, "any", runs_disk_images=True
    )
    monkeypatch.setitem(backends.KINDS, "cramped", kind)
    return backend
