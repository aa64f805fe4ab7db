"""Copies definitions out of this package, so that an exported module runs the very code that we do."""

import ast
import inspect
import symtable
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module


class Bundle:
    """Definitions, each after those that it uses. Names that are `given` are defined elsewhere."""

    def __init__(self, given: Iterable[str]) -> None:
        self.definitions: dict[str, None] = {}
        self._given = set(given)
        self._homes: dict[str, str] = {}
        self._imports: dict[str, set[str]] = defaultdict(set)

    @property
    def imports(self) -> list[str]:
        plain = [f"import {name}" for name in sorted(self._imports[""])]
        named = [(module, names) for module, names in sorted(self._imports.items()) if module]
        return plain + [f"from {module} import {', '.join(sorted(names))}" for module, names in named]

    def add(self, module: str, name: str) -> None:
        if name in self._given or name not in _statements(module):
            return
        statement, source = _statements(module)[name]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            home = getattr(statement, "module", "")
            if home.startswith("fuzzyshell"):
                self.add(home, name)
                return
            assert (home or name).partition(".")[0] in sys.stdlib_module_names, f"{module} needs {name}"
            self._imports[home].add(name)
            module, source = home, ""
        is_new = name not in self._homes
        assert self._homes.setdefault(name, module) == module, f"{name} is in two modules"
        if is_new and source:
            for used in sorted(set(_globals(symtable.symtable(source, module, "exec")))):
                self.add(module, used)
            self.definitions[source] = None


@cache
def _statements(module: str) -> dict[str, tuple[ast.stmt, str]]:
    """What binds each top-level name, and its source with the comments above it."""
    text = inspect.getsource(import_module(module))
    lines, start = text.split("\n"), 0
    found: dict[str, tuple[ast.stmt, str]] = {}
    for statement in ast.parse(text).body:
        source = "\n".join(lines[start : statement.end_lineno]).strip()
        start = statement.end_lineno or start
        symbols = symtable.symtable(source, module, "exec").get_symbols()
        found |= {each.get_name(): (statement, source) for each in symbols if each.is_local()}
    return found


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in table.get_symbols() if each.is_global())
    for child in table.get_children():
        yield from _globals(child)
