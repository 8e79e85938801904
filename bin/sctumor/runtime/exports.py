"""Lazy exports, so that importing one module of a package does not load the libraries of all the others."""

import importlib
from collections.abc import Callable
from typing import Any


def export_lazily(package: str, modules: dict[str, str]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `modules` has the submodule that defines each exported name."""

    def get_attribute(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        module = importlib.import_module(f"{package}.{modules[name]}")
        return module if name == modules[name] else getattr(module, name)

    return get_attribute, lambda: sorted(modules)
