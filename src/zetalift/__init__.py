"""cc-pV5Z energies, forces and frequencies from a small-basis SCF.

Names are imported on first use, so that the command starts quickly and a host's package is needed only with that host.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import MissingExtra, UnsupportedInput

if TYPE_CHECKING:
    from .correction import Result, correct, correct_many
    from .models.model import load_model
    from .surrogate import explain, predict

__version__ = "0.19.0"
__all__ = ["MissingExtra", "Result", "UnsupportedInput", "correct", "correct_many", "explain", "load_model", "predict"]

_HOMES = {
    "Result": "correction",
    "correct": "correction",
    "correct_many": "correction",
    "explain": "surrogate",
    "predict": "surrogate",
    "load_model": "models.model",
}


def __getattr__(name: str) -> Any:
    if name in ("ase", "pyscf", "qcschema"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]
