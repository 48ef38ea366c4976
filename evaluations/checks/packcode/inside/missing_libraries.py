"""Libraries and programs that a checker reaches for and that are not here.

Many metrics turn any exception into a score, so each such reach is noted, and is an error.
"""

import os
import shutil
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

# OSWorld's package imports these on loading. They are large, or have no wheel.
STOOD_IN = frozenset((
    "PyPDF2", "acoustid", "borb", "cv2", "easyocr", "fastdtw", "imagehash", "librosa", "mutagen",
    "odf", "pdfplumber", "pydrive", "pypdf",
))  # fmt: skip

noted: list[str] = []


class AbsentError(BaseException):
    pass


class _StandIn(ModuleType):
    """Can be imported from and named in annotations. Any other use fails."""

    def __getattr__(self, name: str) -> "_StandIn":
        if name.startswith("__"):
            raise AttributeError(name)
        return _StandIn(f"{self.__name__}.{name}")

    def __call__(self, *arguments: object, **options: object) -> NoReturn:
        library = self.__name__.partition(".")[0]
        noted.append(
            f"it uses the library {library}, which is not installed; "
            "name its package in the pack's checks-requirements.txt"
        )
        raise AbsentError(noted[-1])


class _StandIns:
    """Asked last, so that a library which is installed wins."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        top, dot, _ = name.partition(".")
        if top in STOOD_IN and (not dot or isinstance(sys.modules.get(top), _StandIn)):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def stand_in_for_libraries() -> None:
    if not any(isinstance(finder, _StandIns) for finder in sys.meta_path):
        sys.meta_path.append(_StandIns())


def watch_for_programs() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, details: tuple[Any, ...]) -> None:
    if event != "subprocess.Popen":
        return
    program = os.fsdecode(details[0])
    if "/" not in program and not shutil.which(program) and _called_by_the_pack():
        noted.append(f"it runs {program}, which is not installed on the host")


def _called_by_the_pack() -> bool:
    """Libraries try programs that they can do without."""
    frame: Any = sys._getframe(2)
    while frame and frame.f_globals.get("__name__") == "subprocess":
        frame = frame.f_back
    return bool(frame) and frame.f_globals.get("__name__", "").startswith("desktop_env.")
