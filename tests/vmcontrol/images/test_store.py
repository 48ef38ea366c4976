import os
import stat

import pytest

from tests.support.images import hollow_image
from vmcontrol.backends.sandbox import SandboxBackend, image_root
from vmcontrol.files import locked
from vmcontrol.guest.versions import debian_packages
from vmcontrol.images import ImageError, ImageStore, tree
from vmcontrol.images.diagnosis import diagnose
from vmcontrol.interfaces import DesktopSpec


@pytest.fixture
def store(tmp_path):
    return ImageStore(tmp_path / "images")


def test_a_tree_outlasts_its_image_only_while_it_is_in_use(store):
    hollow_image(store)
    with locked(store.folder("lab") / "root/usr", shared=True):
        hollow_image(store)
        store.remove("lab")
        assert (store.names(), store.retired()) == ([], 1)
    store.free_unused()
    assert not list(store.root.iterdir())


def test_an_image_of_0_3_is_for_machines_and_the_sandbox_says_how_to_rebuild_it(store, tmp_path):
    old = hollow_image(store, "studio", by_0_3=True)
    store.register("disk", store.files(old)["base.qcow2"])
    assert store.verify("studio").facts() == {"image": "studio", "build": old.build}
    backend = SandboxBackend(tmp_path / "desktops", store)
    for name, cause in (("studio", "deskcraft image build studio"), ("disk", "only libvirt")):
        with pytest.raises(ImageError, match=cause):
            backend.start("one", DesktopSpec(image=name))
    assert backend.names() == []
    assert [(each.name, bool(each.problem)) for each in backend.images()] == [("studio", True)]
    (note,) = (each for each in diagnose(store) if each.subject == "Image studio")
    assert (note.ok, note.optional) == (False, True)


@pytest.mark.parametrize(
    ("packages", "download", "editor"),
    [
        ({}, "code-server 4.114.0", "code-server 4.114.0"),
        ({"code": "1.99.3-1744761595"}, "sha256:00", "Microsoft’s 1.99.3"),
    ],
)
def test_the_record_names_the_programs_that_would_run(store, packages, download, editor):
    packages = {"blender": "3.4.1+dfsg-2", "libreoffice-core": "4:7.4.7-1", "a": "1", **packages}
    image = hollow_image(store, packages=packages, downloads={"blender": "5.0", "vscode": download})
    assert store.get("lab").facts() == {
        "image": "lab",
        "build": image.build,
        "system": "Debian 12",
        "blender": "5.0",
        "libreoffice": "7.4.7",
        "vscode": editor,
    }


def test_only_installed_packages_count(tmp_path):
    (tmp_path / "var/lib/dpkg").mkdir(parents=True)
    (tmp_path / "var/lib/dpkg/status").write_text(
        "Package: a\nEssential: yes\nStatus: install ok installed\nVersion: 1\n\n"
        "Package: b\nStatus: deinstall ok config-files\nVersion: 2\n"
    )
    assert debian_packages(tmp_path) == {"a": "1"}


def test_a_tree_has_no_setuid_bit_and_nothing_private(tmp_path):
    (root := tmp_path / "root").mkdir()
    (root / "private").mkdir(mode=0o2700)
    for path, mode in (
        (root / "private/sudo", 0o6750),
        (root / "a", 0o622),
        (tmp_path / "b", 0o600),
    ):
        path.touch()
        path.chmod(mode)
    (root / "link").symlink_to(tmp_path / "b")
    os.mkfifo(root / "pipe")
    tree.make_harmless(root)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in root.rglob("*")}
    assert modes == {"private": 0o755, "sudo": 0o755, "a": 0o644, "link": 0o600}


def test_no_link_of_an_image_is_followed_on_the_host(tmp_path):
    (root := tmp_path / "root").mkdir()
    (tmp_path / "host/user").mkdir(parents=True)
    for name in ("etc", "home", "data"):
        (root / name).symlink_to(tmp_path / "host")
    arguments = image_root.mounts(root, root, ["/etc/hosts"])
    assert arguments == [
        "--symlink",
        str(tmp_path / "host"),
        "/data",
        "--dir",
        image_root.HOME_COPY,
    ]
