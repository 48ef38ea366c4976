"""The pages' modules import one way. Imports of types count too."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import frontend

ROOT = Path(frontend.__file__).resolve().parent / "static/frontend/js"
# A folder imports only from itself and from those with a lower number.
LAYERS = {"shared": 0, "rating": 1, "console": 2, "design": 2, "queue": 2, "replay": 2, ".": 2}
IMPORTS = {
    path.relative_to(ROOT): {
        (path.parent / name).resolve().relative_to(ROOT)
        for name in re.findall(r'"(\.\.?/[^"]+\.js)"', path.read_text())
    }
    for path in ROOT.rglob("*.js")
}


def test_no_modules_import_each_other_in_a_circle():
    assert Path("shared/dom.js") in IMPORTS[Path("console/main.js")]
    assert set(TopologicalSorter(IMPORTS).static_order()) == IMPORTS.keys()


def test_folders_import_only_from_lower_layers():
    upward = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if other.parent != module.parent and LAYERS[str(other.parent)] >= LAYERS[str(module.parent)]
    ]
    assert upward == []
