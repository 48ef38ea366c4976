"""Real virtual machines. Images, and their saved memory, are kept between runs."""

import functools
import signal
import sys
from contextlib import contextmanager

import platformdirs
import pytest

from vmcontrol.backends.libvirt import LibvirtBackend
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.images import ImageStore, build, load_recipe

IMAGES = ImageStore(platformdirs.user_cache_path("deskcraft-tests") / "images")


@functools.cache
def built(name="base"):
    return build(load_recipe(name), IMAGES)[0]


def vm_environment(**extra):
    """With the images goes the answer to whether KVM works, which is slow to find."""
    built()
    return {"DESKCRAFT_VM_IMAGES": str(IMAGES.root), **extra}


def libvirt_backend(state_dir, images=IMAGES, **options):
    built()
    # Far more than they touch, so that a small machine can run these tests too.
    return LibvirtBackend(state_dir, images, **{"memory_mib": 16_384, **options})


@contextmanager
def cleared(backend):
    try:
        yield backend
    finally:
        for name in backend.names():
            backend.destroy(name)
        backend.shut_down()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    built()


BACKENDS = [
    pytest.param(SandboxBackend, id="sandbox"),
    pytest.param(
        libvirt_backend, id="libvirt", marks=[pytest.mark.slow, pytest.mark.timeout(1500)]
    ),
]
