"""`deskcraft image`, and what other commands say of images. No image is built here."""

import io
import json
import os
import subprocess
import sys

import psutil
import pytest

from deskcraft.cli.progress import Progress
from tests.support.images import hollow_image
from vmcontrol.images import ImageStore


@pytest.fixture
def disk(tmp_path):
    path = tmp_path / "disk.qcow2"
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", path, "1M"], check=True)
    return path


@pytest.mark.slow
def test_an_image_is_added_listed_and_removed_and_its_file_is_kept(site, disk):
    options = ["--firmware", "uefi", "--memory-mib", 1024, "--cpus", 1, "--disk-bus", "sata"]
    site.cli("image", "add", "mine", disk, *options, "--port", 5001)
    record = json.loads((site.home / "vm-images/mine/image.json").read_text())
    assert [record[key] for key in ("boot", "disk_bus", "port")] == ["uefi", "sata", 5001]
    (listed,) = json.loads(site.cli("image", "list", "--json").stdout)["images"]
    assert (listed["name"], listed["capabilities"], listed["problem"]) == ("mine", ["sudo"], "")
    assert "1,024 MiB, 1 CPU" in site.cli("image", "list").stdout
    site.cli("image", "remove", "mine")
    assert "there is no image 'mine'" in site.cli("image", "remove", "mine", status=2).stderr
    assert disk.exists()


@pytest.mark.slow
def test_a_built_image_is_listed_with_its_desktops_and_shows_its_versions(site):
    store = ImageStore(site.home / "vm-images")
    image = hollow_image(store, packages={"gimp": "2.10.34-1"})
    hollow_image(store, "old", by_0_3=True)
    listed = json.loads(site.cli("image", "list", "--json").stdout)["images"]
    assert [each["desktops"] for each in listed] == [["sandbox", "libvirt"], ["libvirt"]]
    shown = site.cli("image", "show", "lab").stdout.split()
    assert shown[:4] + shown[-2:] == ["image", "lab", "build", image.build, "gimp", "2.10.34"]


def test_a_file_that_is_no_qcow2_is_refused(site, disk):
    disk.write_text("words")
    assert "not qcow2" in site.cli("image", "add", "mine", disk, status=2).stderr


def test_a_bad_recipe_exits_with_2_and_a_failed_build_with_1(site):
    (site.home / "recipes").mkdir()
    (site.home / "recipes/mine.toml").write_text("pakages = []")
    assert "mine.toml: pakages" in site.cli("image", "build", "mine", status=2).stderr
    assert "no file absent" in site.cli("image", "build", "--file", "a=absent", status=2).stderr
    (site.home / "vm-images").write_text("a file where the folder should be")
    assert "was not built" in site.cli("image", "build", status=1).stderr


def test_run_names_a_missing_image_once_and_starts_nothing(site):
    done = site.cli("run", "starter", "--agent", "noop", "--desktop", "libvirt", status=2)
    assert done.stderr.count("run `deskcraft image build base`") == 1
    assert "Starting" not in done.stderr
    done = site.cli("run", "starter", "--agent", "noop", "--image", "base", status=2)
    assert done.stderr.count("run `deskcraft image build base`") == 1


def test_without_libvirt_python_doctor_only_notes_it_and_run_says_how_to_get_it(site, tmp_path):
    (tmp_path / "libvirt.py").write_text("raise ImportError")
    site.env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    hollow_image(ImageStore(site.home / "vm-images"))
    report = site.cli("doctor").stdout
    assert "note  libvirt: libvirt-python is not installed" in report
    assert "ok    Image lab: build " in report
    site.env["DESKCRAFT_DESKTOP"] = "libvirt"
    assert "scripts/install-vms" in site.cli("run", "starter", "--agent", "noop", status=2).stderr


@pytest.mark.slow
def test_doctor_fails_on_a_damaged_image_and_leaves_no_libvirtd(site, disk):
    site.cli("image", "add", "mine", disk)
    disk.unlink()
    report = site.cli("doctor", status=1).stdout
    assert "ok    libvirt: " in report
    assert "FAIL  Image mine: the image 'mine' is damaged" in report
    environments = (each.info["environ"] or {} for each in psutil.process_iter(["environ"]))
    assert not any(str(site.home) in each.get("XDG_CACHE_HOME", "") for each in environments)


@pytest.mark.parametrize(("is_terminal", "lines"), [(True, 2), (False, 6)])
def test_progress_takes_few_lines(is_terminal, lines):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    with Progress(stream) as progress:
        progress.report("Fetching", 0, 0)
        for done in range(1, 401):
            progress.report("Unpacking", done, 400)
    assert stream.getvalue().count("\n") == lines
    full = f" {'█' * 24}" if is_terminal else ":"
    assert stream.getvalue().rstrip(" \n").endswith(f"Unpacking{full} 400 of 400")
    assert ("\r" in stream.getvalue()) == is_terminal
    assert "\x1b" not in stream.getvalue()
