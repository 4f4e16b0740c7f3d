"""import-linter checks the layers of packages; this checks single files."""

import ast
import graphlib
from pathlib import Path

import gmmrec

PACKAGE = Path(gmmrec.__file__).parent


def test_no_files_import_each_other_in_a_circle():
    files = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    graph = {name: set() for name in files}
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                graph[name] |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)} & files.keys()
    assert "gmmrec.errors" in graph["gmmrec.model.model"]
    graphlib.TopologicalSorter(graph).prepare()  # Raises CycleError, which names the files.
