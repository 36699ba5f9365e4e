"""The one place where imports wait. `deferred.NAME` imports, on first use, what `deferred.pyi` lists under that name.

PyTorch, d3rlpy, socceraction, Matplotlib and MLflow each take seconds to import, which reading a table or a run with
nothing to do should not pay. Type checkers and editors read the same list.
"""

import ast
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _full_names() -> dict[str, str]:
    names = {}
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_text()).body:
        if isinstance(line, ast.Import | ast.ImportFrom):
            package = f"{line.module}." if isinstance(line, ast.ImportFrom) else ""
            names |= {alias.name: package + alias.name for alias in line.names}
    return names


def __getattr__(name: str) -> Any:
    if name not in _full_names():
        raise AttributeError(f"deferred.pyi does not list {name}")
    return pkgutil.resolve_name(_full_names()[name])
