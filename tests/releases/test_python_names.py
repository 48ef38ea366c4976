"""The Python names that the manual of 0.3 tells programs to import."""

from importlib import import_module

import pytest

SHOWN = {
    "deskcraft.inspect": "DesktopOptions desktop_agent desktop_check desktop_setup pack_dataset",
    "evaluations.agents.api": (
        "Agent AgentConfig AgentConfigError AgentError Ask Call CallResult CutShortError Decision "
        "EndTurn Invalid InvalidActionError Prompt Usage parse_action"
    ),
    "evaluations.studies.adjudication": "final_verdicts",
    "vmcontrol.actions": "parse_action",
    "vmcontrol.backends.libvirt": "LibvirtBackend",
    "vmcontrol.backends.sandbox": "SandboxBackend",
    "vmcontrol.images": "ImageStore build load_recipe",
    "vmcontrol.interfaces": "DesktopSpec",
    "vmcontrol.targets": "find_target",
}


@pytest.mark.parametrize("path", SHOWN)
def test_the_names_can_still_be_imported(path):
    module = import_module(path)
    assert [name for name in SHOWN[path].split() if not hasattr(module, name)] == []
