"""PySCF as a host."""

from ..errors import require

require("pyscf", "pyscf")
from .lifted import lift  # noqa: E402

__all__ = ["lift"]
