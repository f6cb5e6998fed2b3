"""pandas writes a list or a dictionary into a table's cell as Python spells it."""

import ast
import json
import re
import warnings
from typing import Any

_OPENING = re.compile(r"""[\[({]{1,2}['"]|\[array\(|\[{1,2} *\d""")
# NumPy puts no commas between an array's values.
_VALUE_END = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[\]})\d])(\s++(?=['"\[{\d]|array))?""")
_MAX_CHARS = 20_000


def as_json(cell: str) -> str:
    """Rewrites a Python or NumPy literal as JSON. Any other cell stays as it is."""
    if not _OPENING.match(cell) or len(cell) > _MAX_CHARS or _is_json(cell):
        return cell
    source = _VALUE_END.sub(lambda end: end[1] + ("," if end[2] else ""), cell.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes, and they would quote the cell
            tree = ast.parse(source, mode="eval")
        return json.dumps(ast.literal_eval(_WithoutArrays().visit(tree)), ensure_ascii=False)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return cell


def _is_json(cell: str) -> bool:
    try:
        json.loads(cell)
    except (ValueError, RecursionError):
        return False
    return True


class _WithoutArrays(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> Any:
        is_array = isinstance(node.func, ast.Name) and node.func.id == "array" and node.args
        return self.visit(node.args[0]) if is_array else node
