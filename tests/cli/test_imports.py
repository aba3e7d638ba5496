import ast
import subprocess
import sys
from pathlib import Path

import fallwatch

WORKSTATION_ONLY = {"fallwatch_export", "torch", "sklearn", "scipy", "numba", "joblib", "onnx"}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_the_boards_code_imports_nothing_of_the_workstations():
    imports = {
        path: set(imported_by(path)) for path in Path(fallwatch.__file__).parent.rglob("*.py")
    }
    assert any("numpy" in names for names in imports.values())
    assert not [
        (path, names & WORKSTATION_ONLY)
        for path, names in imports.items()
        if names & WORKSTATION_ONLY
    ]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "fallwatch", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded and not loaded & {"numpy", "av", "cv2", "apprise", "joblib"}
    assert all(f"  {name} " in done.stdout for name in ("detect", "train", "evaluate"))
