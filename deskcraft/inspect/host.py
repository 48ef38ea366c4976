"""This machine's backends, from the variables that the app reads too.

The desktops' records lie apart from the app's, whose sweep destroys any that no session names.
"""

from pathlib import Path

from deskcraft import paths, variables
from deskcraft.inspect.options import BackendName
from vmcontrol.backends.libvirt import LibvirtBackend
from vmcontrol.backends.sandbox import Cap, SandboxBackend
from vmcontrol.images import ImageStore
from vmcontrol.interfaces import Backend


def backend(name: BackendName) -> Backend:
    hosts_file, images = paths.proxy_hosts(), ImageStore(paths.vm_images())
    if name == "sandbox":
        folder = paths.home() / "desktops-inspect"
        cap = Cap(variables.sandbox_memory_mib(), variables.sandbox_processes())
        return SandboxBackend(
            folder, images, hidden=private_folders(), hosts_file=hosts_file, cap=cap
        )
    return LibvirtBackend(
        _vm_state(),
        images,
        uri=variables.libvirt_uri(),
        memory_mib=variables.vm_memory_mib(),
        hosts_file=hosts_file,
    )


def private_folders() -> list[Path]:
    return [paths.home(), paths.vm_images(), paths.vm_state(), _vm_state()]


def _vm_state() -> Path:
    return Path(f"{paths.vm_state()}-inspect")
