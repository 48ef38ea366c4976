"""Which libraries a benchmark's function can reach."""

import pytest

from evaluations.packs import parse_task
from evaluations.packs.checkers import find_checkers
from tests.support.checks.pack_code import NOTHING, pack_files
from tests.support.tasks import task

ROOT = "desktop_env/evaluators"
PACK = {
    f"{ROOT}/getters/__init__.py": "def get_rule(env, config): pass",
    f"{ROOT}/metrics/__init__.py": """
        from .a import plain, borrows, inner, whole, reads as ocr, lost
    """,
    f"{ROOT}/metrics/a.py": """
        import easyocr, lxml.etree
        from . import b
        from .b import *
        from .broken import lost
        parser = lxml.etree.XMLParser()
        def plain(): return plain()
        def borrows(): return hashed()
        def inner():
            from .b import heard
        def whole(): return b.anything
        def reads(): return easyocr.Reader()
        if __name__ == "__main__": reads()
    """,
    f"{ROOT}/metrics/b.py": """
        from imagehash import phash as fingerprint
        def hashed(): return fingerprint()
        def heard():
            import librosa.feature
    """,
    f"{ROOT}/metrics/broken.py": "def (",
}


def evaluator_of(func):
    return parse_task(task(evaluator={"func": func, "result": NOTHING})).evaluator


@pytest.mark.parametrize(
    ("func", "libraries"),
    [
        ("plain", set()),
        ("lost", set()),
        ("borrows", {"imagehash"}),
        ("inner", {"librosa"}),
        ("whole", {"imagehash", "librosa"}),
        ("ocr", {"easyocr"}),
    ],
)
def test_a_function_reaches_what_it_names_and_what_its_module_runs(func, libraries):
    (row,) = evaluator_of(func).rows
    assert row.libraries(find_checkers(pack_files(PACK))) == {"lxml", *libraries}


def test_a_library_that_needs_the_network_blocks_the_task_until_the_metric_is_replaced():
    (problem,) = evaluator_of("ocr").lacks(find_checkers(pack_files(PACK)))
    assert "easyocr, which downloads its models" in problem.message
    mended = pack_files({**PACK, "checks.py": "def ocr(_): return 1"})
    assert evaluator_of("ocr").lacks(find_checkers(mended)) == ()
