from tests.support.pack_samples import write_folder
from vmcontrol.guest.software import take_inventory
from vmcontrol.interfaces import Software

DEBIAN = {
    "usr/bin/blender": b"",
    "usr/bin/chromium": b"",
    "usr/bin/systemctl": b"",
    "usr/lib/python3/dist-packages/six.py": b"",
    "usr/local/lib/desktop-python/pptx/__init__.py": b"",
    "var/lib/dpkg/status": (
        b"Package: a\nVersion: 1.0\n\nPackage: blender\nSection: graphics\nVersion: 3.4.1-2\n"
    ),
}


def test_an_inventory_names_programs_modules_and_blenders_version(tmp_path):
    assert take_inventory(write_folder(tmp_path, DEBIAN)) == Software(
        ("blender", "chromium", "google-chrome"), ("pptx", "six"), "3.4"
    )


def test_code_server_is_the_program_code(tmp_path):
    root = write_folder(tmp_path, DEBIAN | {"opt/code-server/bin/node": b""})
    assert "code" in take_inventory(root).programs


def test_systemd_counts_only_if_it_was_asked_for_by_name(tmp_path):
    def has_systemctl(automatic):
        marks = f"Package: {automatic}\nArchitecture: amd64\nAuto-Installed: 1\n".encode()
        root = write_folder(tmp_path / automatic, DEBIAN | {"var/lib/apt/extended_states": marks})
        return "systemctl" in take_inventory(root).programs

    assert (has_systemctl("systemd"), has_systemctl("systemd-sysv")) == (False, True)


def test_a_blender_that_a_recipe_added_is_the_one_that_counts(tmp_path):
    added = {"opt/new/blender": b"", "opt/new/5.0/scripts": b"", "usr/local/bin/other": b""}
    write_folder(tmp_path, DEBIAN | added)
    (tmp_path / "usr/local/bin/blender").symlink_to("/opt/new/blender")
    assert take_inventory(tmp_path).blender == "5.0"
