import ast
import sys

from vmcontrol.backends.sandbox.bubblewrap import desktop_files
from vmcontrol.guest.bundle import CODE_FOLDER


def test_code_in_a_desktop_needs_only_the_standard_library_of_python_3_10():
    imported = set()
    for path, source in desktop_files():
        # Programs' settings, such as Blender's, may hold Python that is theirs to run.
        if path.startswith(CODE_FOLDER) and path.endswith(".py"):
            for node in ast.walk(ast.parse(source, feature_version=(3, 10))):
                if isinstance(node, ast.Import):
                    imported.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module)
    foreign = {name for name in imported if name.split(".")[0] not in sys.stdlib_module_names}
    assert foreign
    assert all(name.startswith("vmcontrol.guest.server") for name in foreign)
