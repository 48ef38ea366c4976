"""The slow tests, in parts that can run alone. This needs only the standard library.

As a program it lists the parts or, given `--needs` and names, says what to install for them.
"""

import re
import sys
from typing import NamedTuple


class Part(NamedTuple):
    about: str
    patterns: list[str]
    """Regular expressions for the start of a test's id, after `tests/`."""
    needs: str = ""
    """Words that `scripts/test` knows how to install."""


_CLI, _LIBVIRT = "deskcraft/cli/", "vmcontrol/backends/libvirt/"

# A test belongs to the first part that matches it. Keep each under 20 minutes without KVM.
PARTS = {
    "vm-keyboard": Part(
        "The keyboard of virtual machines",
        ["vmcontrol/conformance/test_keyboard.*libvirt"],
        "image",
    ),
    "vm-pointer": Part(
        "The pointer of virtual machines", ["vmcontrol/conformance/test_pointer.*libvirt"], "image"
    ),
    "vm-conformance": Part(
        "The rest of the conformance suite on virtual machines",
        ["vmcontrol/conformance/.*libvirt", "vmcontrol/targets/.*libvirt"],
        "image",
    ),
    "vm-faults": Part("Virtual machines that break", [f"{_LIBVIRT}test_faults"], "image"),
    "vm-network": Part(
        "The isolation and the proxy of virtual machines",
        [f"{_LIBVIRT}test_isolation", "vmcontrol/proxy/(test_life|.*libvirt)"],
        "image",
    ),
    "vm-studio": Part("The studio image", [f"{_LIBVIRT}test_building.*studio"], "image"),
    "vm-recipes": Part("Building an image from a recipe", [f"{_LIBVIRT}test_building"], "image"),
    "images": Part("Sandboxes of an image", ["vmcontrol/backends/sandbox/test_images"], "image"),
    "vscode": Part("VS Code and GNOME's programs", ["vmcontrol/guest/test_vscode"], "image"),
    "vm-systemd": Part("A machine that boots systemd", [f"{_LIBVIRT}test_systemd"], "image"),
    "vm-states": Part("Clones, checkpoints, parking and caps", [_LIBVIRT], "image"),
    "vm-registered": Part("Disks that people bring", ["vmcontrol/foreign/"], "disks"),
    "vm-starter": Part(
        "Every starter solution on a virtual machine", [f"{_CLI}test_vm_sessions"], "image"
    ),
    "vm-inspect": Part("Inspect on virtual machines", ["deskcraft/inspect/.*libvirt"], "image"),
    "vm-sessions": Part(
        "Sessions and branches on virtual machines",
        [r".*_on_a_vm\.py", f"{_CLI}test_queue.*virtual"],
        "image",
    ),
    "attached": Part(
        "Attached machines, and the sandbox's caps",
        ["vmcontrol/conformance/", "vmcontrol/backends/sandbox/", f"{_CLI}test_queue"],
    ),
    "studio": Part("The studio pack in the real programs", [f"{_CLI}test_studio"], "programs"),
    "programs": Part(
        "Checks, targets and the proxy with real programs",
        ["evaluations/checks/", "vmcontrol/", f"{_CLI}test_network_task"],
        "programs",
    ),
    "team": Part(
        "A team's installation, with nginx and a bucket",
        ["team/", "evaluations/store/", f"{_CLI}test_compose"],
        "servers",
    ),
    "training": Part(
        "The example that tunes a model with TRL, serves it and evaluates it",
        ["evaluations/exports/test_training_example"],
        "trainers",
    ),
    "exports": Part(
        "Exports and statistics, beside the libraries that others use",
        ["evaluations/(exports|analysis)/"],
        "consumers",
    ),
    "flags": Part("Each flag on a real desktop", [f"{_CLI}test_findings"]),
    "pools": Part("Agents that are served as pools", [f"{_CLI}test_pools"]),
    "own-agents": Part(
        "A lab's own class, and pools",
        ["deskcraft/serving/", "frontend/browser/test_(lab_class|pooled_study)"],
    ),
    "scanners": Part(
        "Scanners against the providers' fakes, and on real workers",
        ["evaluations/scanners/", "frontend/test_scanners", f"{_CLI}test_scanners"],
    ),
    "workspace": Part("The researcher's pages, in Chromium", ["frontend/browser/test_workspace_"]),
    "browser": Part("The pages, in Chromium", ["frontend/"]),
    "inspect": Part("Whole evaluations in Inspect", ["deskcraft/inspect/"]),
    "faults": Part("Faults in mid-session", ["faults/", "evaluations/runner/test_full_disk"]),
    "postgres": Part("Sessions and races on PostgreSQL", ["evaluations/runner/test_postgres"]),
    "sessions": Part("Sessions on real workers", ["evaluations/(runner|sessions)/"]),
    "agents": Part("Each model's adapter on a desktop", ["evaluations/(agents|users)/"]),
    "resuming": Part("Whole runs, and runs that are cut short", [f"{_CLI}test_(run|resuming|up)"]),
    "commands": Part(
        "Other commands, packaging, imports, backups and releases' data",
        ["deskcraft/", "evaluations/(imports|ops)/", "releases/"],
    ),
}


def part_of(test_id):
    for name, part in PARTS.items():
        if any(re.match(f"tests/{pattern}", test_id) for pattern in part.patterns):
            return name
    return None


def needs_of(names):
    if unknown := [name for name in names if name not in PARTS]:
        sys.exit(f"There is no part {unknown[0]!r}. `scripts/test --parts` lists them.")
    return sorted({need for name in names or PARTS for need in PARTS[name].needs.split()})


if __name__ == "__main__":
    if sys.argv[1:2] == ["--needs"]:
        print(*needs_of(sys.argv[2:]))
    else:
        print(*(f"{name:16}{PARTS[name].about}" for name in sorted(PARTS)), sep="\n")
