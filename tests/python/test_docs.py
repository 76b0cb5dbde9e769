"""The Python blocks of the docs, which need the module."""

import subprocess
import sys
from pathlib import Path


def test_python_blocks_run() -> None:
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "tests/docs/check_docs.py", "python"], cwd=root, check=True)
