"""Which builds of an image the hosts have now."""

from contextlib import suppress

from django.conf import settings

from evaluations.fleet import backends, hosts
from evaluations.protocol.plan import DesktopConfig
from vmcontrol.backends.libvirt.backend import DEFAULT_IMAGE
from vmcontrol.errors import DesktopError


def image_of(desktop: DesktopConfig) -> str:
    """Empty for the host's own programs, and for an attached machine."""
    defaults = {"sandbox": "", "libvirt": DEFAULT_IMAGE}
    return desktop.image or defaults[desktop.backend] if desktop.backend in defaults else ""


def on_offer(image: str) -> set[str]:
    others = hosts.live_hosts().exclude(name=settings.DESKCRAFT_HOST)
    offers = (report.offer(image) for host in others for report in hosts.reports(host))
    builds = {offer.build for offer in offers if offer and offer.build}
    with suppress(DesktopError):
        builds.add(backends.image_store().get(image).build)
    return builds
