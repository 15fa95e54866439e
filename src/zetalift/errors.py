"""The package's two exceptions."""

import importlib
from types import ModuleType
from typing import Any


class UnsupportedInput(ValueError):
    """An input that zetalift refuses. The message names the cause; `code` is a stable word for programs."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self))


class MissingExtra(ImportError):
    """A feature needs a package that the base install leaves out."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f'this needs {error.name}, which is not installed. In the zetalift clone, run: pip install ".[{extra}]"'
        ) from error
