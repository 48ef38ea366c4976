import time

import pytest

from tests.support.desktops.probing import SMALL, eventually, running, shell
from tests.support.vms import IMAGES, built
from vmcontrol.images import ImageError, ImageStore, build, load_recipe
from vmcontrol.interfaces import DesktopSpec

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


def recipe(folder, text):
    (folder / "lab.toml").write_text(text)
    return load_recipe("lab", [folder])


def test_a_researchers_recipe_is_built_once_and_boots(make_backend, tmp_path):
    (tmp_path / "my tool").write_text("#!/bin/sh\necho tool\n")
    (tmp_path / "my tool").chmod(0o700)
    text = """extends = "base"
        packages = ["tree"]
        run = ["'/opt/a b/tool' > \\"/etc/it's\\""]
        files = { "/opt/a b/tool" = "my tool" }
    """
    store, reports = ImageStore(tmp_path / "my images, é"), []
    image, was_built = build(recipe(tmp_path, text), store, report=lambda *r: reports.append(r))
    assert was_built
    stage, done, total = [report for report in reports if report[2]][-1]
    assert (stage, done) == ("Setting packages up", total)
    again, was_built = build(recipe(tmp_path, text + "memory_mib = 1024"), store)
    assert (was_built, again.build, again.memory_mib) == (False, image.build, 1024)
    with running(make_backend(images=store), DesktopSpec(800, 600, "lab")) as desktop:
        assert shell(desktop, "command -v tree; cat /etc/it?s") == "/usr/bin/tree\ntool\n"


def test_a_package_that_does_not_exist_is_named_and_nothing_is_stored(tmp_path):
    store = ImageStore(tmp_path / "images")
    with pytest.raises(ImageError, match="Unable to locate package no-such-package"):
        build(recipe(tmp_path, 'packages = ["no-such-package"]'), store)
    assert sorted(path.name for path in store.root.iterdir()) == [".packages", "lab.log"]


def test_the_studio_image_runs_its_programs(backend):
    built("studio")
    assert IMAGES.verify("studio").memory_mib == 4096
    software = backend.software("studio")
    assert {"google-chrome", "kdenlive", "socat"} <= set(software.programs)
    assert {"pandas", "pptx", "pyautogui"} <= set(software.modules)
    assert software.blender
    with running(backend, DesktopSpec(SMALL.width, SMALL.height, "studio")) as desktop:
        programs = ["soffice", "gimp", "inkscape", "audacity", "kdenlive", "blender", "chromium"]
        for program in programs:
            assert shell(desktop, f"ls /usr/bin/{program}") == f"/usr/bin/{program}\n"
        assert shell(desktop, "python -c 'import pandas, pptx, pyautogui; print(1)'") == "1\n"
        desktop.guest.launch("gimp --no-splash")
        # Its first start takes minutes under emulation, and asking often would starve it.
        eventually(lambda: time.sleep(5) or desktop.guest.activate_window("GNU Image"), 1500)
