"""Digests of the code that a module can execute. Nextflow does not hash imported Python, so -resume relies on these.

The dependencies are read from the syntax tree, so nothing is imported. A module depends on:

- the modules that it imports, at the top or inside a function but not under TYPE_CHECKING, and their packages;
- for a package's lazy export, the module that defines it, and for the package itself, all of its exports;
- if it imports pkgutil, every module in and below its directory;
- the files that its string literals name: reference data, scripts beside it, and scripts beside the package.
"""

import ast
import functools
import hashlib
import importlib.util
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeGuard

PACKAGE_DIRECTORY = Path(__file__).parents[1]
RELEVANT_NODES = (ast.Import, ast.ImportFrom, ast.If, ast.Constant, ast.JoinedStr)


def _is_type_checking_block(node: ast.AST) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")


def _parse_module(path: Path) -> list[ast.AST]:
    """The imports, string literals and `if` statements, except those in the bodies of TYPE_CHECKING blocks."""
    nodes: list[ast.AST] = [ast.parse(path.read_bytes(), path)]
    for node in nodes:
        if not isinstance(node, (ast.Name, ast.Constant)):  # most nodes, and they have no children of interest
            nodes += node.orelse if _is_type_checking_block(node) else ast.iter_child_nodes(node)
    return [node for node in nodes if isinstance(node, RELEVANT_NODES)]


def _get_file_pattern(node: ast.AST) -> str:
    """A string literal's text, or an f-string that begins with text as a glob pattern."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.JoinedStr) and node.values and isinstance(node.values[0], ast.Constant):
        return "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values)
    return ""


class ImportGraph:
    """The dependencies between the files of the package in `directory`."""

    def __init__(self, directory: Path = PACKAGE_DIRECTORY) -> None:
        self.directory = directory
        self.modules = {
            ".".join(path.relative_to(directory.parent).with_suffix("").parts).removesuffix(".__init__"): path
            for path in directory.rglob("[!.]*.py")
        }
        self._names = {path: name for name, path in self.modules.items()}
        self._resources = [*directory.glob("reference/data/[!.]*"), *directory.parent.glob("[!.]*.R")]
        self._parse_module = functools.cache(_parse_module)
        self._get_file_hash = functools.cache(self._hash_file)
        self._get_direct_dependencies = functools.cache(self._find_direct_dependencies)

    def _resolve_source(self, node: ast.ImportFrom, importer: Path) -> str:
        package = ".".join(importer.parent.relative_to(self.directory.parent).parts)
        return importlib.util.resolve_name("." * node.level + (node.module or ""), package)

    def _read_lazy_exports(self, package: str) -> dict[str, str]:
        """The source of each name that the package's __init__ imports only for type checkers."""
        if (path := self.modules.get(package)) is None or path.name != "__init__.py":
            return {}
        return {
            alias.name: self._resolve_source(node, path)
            for block in filter(_is_type_checking_block, self._parse_module(path))
            for node in ast.walk(block)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }

    def _resolve_import(self, source: str, name: str | None = None) -> Iterator[str]:
        """The modules that `from source import name` can load, or without a name `import source`."""
        yield source
        exports = self._read_lazy_exports(source)
        if name is None:
            for export in exports:
                yield from self._resolve_import(source, export)
        elif f"{source}.{name}" in self.modules:
            yield from self._resolve_import(f"{source}.{name}")
        elif name in exports:
            yield exports[name]

    def list_imports(self, path: Path) -> set[str]:
        """The names of the modules that the file at `path` imports, those of other libraries included."""
        names = set[str]()
        for node in self._parse_module(path):
            if isinstance(node, ast.Import):
                names.update(*(self._resolve_import(alias.name) for alias in node.names))
            elif isinstance(node, ast.ImportFrom):
                source = self._resolve_source(node, path)
                names.update(*(self._resolve_import(source, alias.name) for alias in node.names))
        return names

    def _find_direct_dependencies(self, path: Path, is_scan_followed: bool) -> set[Path]:
        names = self.list_imports(path) | {self._names[path].rpartition(".")[0]}
        files = {self.modules[name] for name in names if name in self.modules}
        if is_scan_followed and "pkgutil" in names:
            files.update(file for file in self._names if file.is_relative_to(path.parent))
        patterns = {pattern for pattern in map(_get_file_pattern, self._parse_module(path)) if "." in pattern}
        globs = [pattern for pattern in patterns if "*" in pattern and pattern[0].isalpha() and " " not in pattern]
        return files | {
            file
            for file in (*self._resources, *path.parent.glob("*.py"))
            if file.name in patterns or any(fnmatchcase(file.name, pattern) for pattern in globs)
        }

    def list_files(self, modules: Iterable[str], ignored_scanners: Collection[str] = ()) -> set[Path]:
        """The files that `modules` depend on. The pkgutil scans of the modules `ignored_scanners` are not followed."""
        pending, files = {self.modules[name] for name in modules}, set[Path]()
        while pending:
            files.add(path := pending.pop())
            if path in self._names:
                pending |= self._get_direct_dependencies(path, self._names[path] not in ignored_scanners) - files
        return files

    def _hash_file(self, path: Path) -> bytes:
        name = path.relative_to(self.directory.parent).as_posix()
        return hashlib.sha256(f"{name}\0".encode() + path.read_bytes()).digest()

    def compute_digest(self, files: Iterable[Path]) -> str:
        """It depends on relative paths and content only, since a cloud task has its own copy of the package."""
        return hashlib.sha256(b"".join(sorted(map(self._get_file_hash, files)))).hexdigest()[:32]
