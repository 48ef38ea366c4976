"""Sandboxes of the base image."""

import subprocess

import pytest

from tests.support.desktops.probing import running, shell, step
from tests.support.vms import IMAGES, built, cleared
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.images import ImageError, ImageStore
from vmcontrol.interfaces import DesktopSpec

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1500)]
BASE = DesktopSpec(1280, 800, "base")


def test_a_sandbox_has_the_images_files_and_none_of_the_hosts(tmp_path):
    image = built()
    with cleared(SandboxBackend(tmp_path, IMAGES)) as backend, running(backend, BASE) as desktop:
        step(desktop, "key", text="ctrl+alt+t")
        step(desktop, "type", text="echo 你好 $USER > proof\n")
        assert desktop.guest.get_file("~/proof").decode() == "你好 user\n"
        installed = shell(desktop, "dpkg-query -W -f '${Package}\\n'").split()
        assert set(installed) == set(image.contents.packages)
        assert shell(desktop, "command -v bwrap redis-server; ls /root /etc/resolv.conf") == ""
        assert desktop.guest.run(
            "touch /usr/a || touch /etc/a || touch /var/a || sudo true", shell=True
        ).returncode
        assert shell(desktop, "find /usr -perm /6000") == ""
        # A stale font cache would be made again by each desktop, which takes seconds.
        assert shell(desktop, "fc-list | wc -l") != "0"
        assert shell(desktop, "find ~ -path '*/.cache/fontconfig/*'") == ""
        (name,) = backend.names()
        assert backend.describe(name).items() >= {"image": "base", "build": image.build}.items()


def test_a_sandbox_keeps_a_removed_image_that_lies_in_a_private_home(tmp_path):
    built()
    store = ImageStore(tmp_path / "home/images")
    store.root.mkdir(parents=True)
    (tmp_path / "home").chmod(0o700)
    copy = ["cp", "-al", IMAGES.folder("base"), store.root]
    if subprocess.run(copy, capture_output=True).returncode:  # It is on another disk.
        subprocess.run(["cp", "-a", *copy[2:]], check=True)
    (store.folder("base") / "root/home/user/notes").write_text("from the recipe")
    with cleared(SandboxBackend(tmp_path / "desktops", store)) as backend:
        with running(backend, BASE) as desktop:
            store.remove("base")
            with pytest.raises(ImageError, match="not built"):
                backend.start("another", BASE)
            assert store.retired() == 1
            assert shell(desktop, "echo ! >>notes; tac notes") == "from the recipe!\n"
        assert not list(store.root.iterdir())
    assert (tmp_path / "home").stat().st_mode & 0o777 == 0o700
