"""Run as a script. It loads this package, and leaves none of our folders on the lab's path."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    usual = [each for each in sys.path if each != str(here)]
    sys.path[:] = [str(here.parent), *usual]
    process = importlib.import_module(f"{here.name}.process")
    sys.path[:] = usual
    process.main()
