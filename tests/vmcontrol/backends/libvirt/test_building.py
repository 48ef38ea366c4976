import subprocess
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.desktops.probing import SMALL, eventually, running, shell
from tests.support.vms import IMAGES, built
from vmcontrol.backends.sandbox import SandboxBackend
from vmcontrol.images import ImageError, ImageStore, Sources, build, load_recipe
from vmcontrol.interfaces import DesktopSpec

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


def recipe(folder, text):
    (folder / "lab.toml").write_text(text)
    return load_recipe("lab", [folder])


def test_a_researchers_recipe_is_built_once_and_boots(make_backend, tmp_path):
    (tmp_path / "my tool").write_text("#!/bin/sh\necho tool\n")
    (tmp_path / "my tool").chmod(0o700)
    with tarfile.open(tmp_path / "tools.tar.xz", "w:xz") as tar:
        tar.add(tmp_path / "my tool", "tools-1/bin/tool")
    (tmp_path / "editor/DEBIAN").mkdir(parents=True)
    (tmp_path / "editor/DEBIAN/control").write_text(
        "Package: code\nVersion: 1.2-3\nArchitecture: all\nDepends: bc\n"
        "Maintainer: Lab\nDescription: Code\n"
    )
    subprocess.run(["dpkg-deb", "--build", tmp_path / "editor"], check=True, capture_output=True)
    text = """extends = "base"
        packages = ["tree"]
        run = ["'/opt/a b/tool' > \\"/etc/it's\\""]
        files = { "/opt/a b/tool" = "my tool", "/home/user/mine" = "my tool" }
        downloads.tools = { file = "tools.tar.xz", unpack = "/opt/tools", version = "1" }
        downloads.vscode = { file = "editor.deb", install = true }
    """
    store, reports = ImageStore(tmp_path / "my images, é"), []
    image, was_built = build(recipe(tmp_path, text), store, report=lambda *r: reports.append(r))
    assert was_built
    stage, done, total = [report for report in reports if report[2]][-1]
    assert (stage, done) == ("Setting packages up", total)
    again, was_built = build(recipe(tmp_path, text + "memory_mib = 1024"), store)
    assert (was_built, again.build, again.memory_mib) == (False, image.build, 1024)
    assert image.facts().items() >= {"tools": "1", "vscode": "Microsoft’s 1.2"}.items()
    look = "command -v tree; cat /etc/it?s; /opt/tools/bin/tool; ./mine; echo 1+1 | bc"
    for backend in (SandboxBackend(tmp_path / "sandboxes", store), make_backend(images=store)):
        with running(backend, DesktopSpec(800, 600, "lab")) as desktop:
            assert shell(desktop, look).split() == ["/usr/bin/tree", *["tool"] * 3, "2"]


def test_a_package_that_does_not_exist_is_named_and_nothing_is_stored(tmp_path):
    store = ImageStore(tmp_path / "images")
    with pytest.raises(ImageError, match="Unable to locate package no-such-package"):
        build(recipe(tmp_path, 'packages = ["no-such-package"]'), store)
    assert sorted(path.name for path in store.root.iterdir()) == [".packages", "lab.log"]


def test_a_build_asks_the_mirror_through_apts_proxy(tmp_path, monkeypatch):
    asked = []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        address = f"http://127.0.0.1:{proxy.server_port}"
        (tmp_path / "apt.conf").write_text(
            f'Dir::Etc "{tmp_path}"; Acquire::http::Proxy "{address}";'
        )
        monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
        sources = Sources(mirrors=f"{address}/debian")
        try:
            with pytest.raises(ImageError, match="does not have a Release file"):
                build(load_recipe("base"), ImageStore(tmp_path / "images"), sources=sources)
        finally:
            proxy.shutdown()
    assert f"{address}/debian/dists/bookworm/InRelease" in asked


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
