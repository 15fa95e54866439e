"""A trained model, and its file. docs/formats.md describes the format."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..elements import ROWS
from ..errors import UnsupportedInput
from ..molecule import Floats, Molecule
from .bsie_gnn import BsieGnn
from .deep_dft import DeepDft
from .multipole import Multipole
from .network import Network, Weights

FORMAT_VERSION = 5
ARCHITECTURES: dict[str, type[Any]] = {kind.name: kind for kind in (Multipole, BsieGnn, DeepDft)}
BUILT_IN = Path(__file__).parent / "weights"
_DESCRIPTION = ("name", "columns", "levels", "elements", "groups", "errors", "provenance")


def composition(molecule: Molecule) -> Floats:
    """What a model's constants multiply: the atoms of each element, and in row 0 the total charge.

    A term linear in the charge still adds up over far-apart molecules. It spares the network from telling an anion
    from a cation by geometry alone.
    """
    counts = np.bincount(molecule.numbers, minlength=ROWS).astype(float)
    counts[0] = molecule.charge
    return counts


def rounded(values: Floats) -> Floats:
    """To single precision, so that a model file holds them in half the room."""
    return values.astype(np.float32).astype(float)


@np.errstate(over="ignore")
def _narrowest(values: Floats) -> Any:
    return next((copy for kind in (np.float16, np.float32) if ((copy := values.astype(kind)) == values).all()), values)


@dataclass(eq=False)
class Model:
    """One network, or an ensemble of them, with the domain it was trained on.

    A column is a level whose distance from the target basis the network predicts. `levels` are those that users may
    ask for, each with its target; the rest served training.
    """

    name: str
    network: Network
    members: list[Weights]  # each with "head" [feature, column] in Hartree
    constants: Floats  # [row of `composition`, column], Hartree
    columns: list[str]
    levels: dict[str, str]
    elements: list[int]
    groups: list[str]  # charged groups
    spread: Floats | None = None  # [feature + atomic number + novelty + knots, draw], for one network's error bar
    sigma: Floats | None = None  # [column], the calibrated scale of the error bar
    errors: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)

    def atomic_constants(self, molecule: Molecule, column: int) -> Floats:
        """[atom], with the charge's term shared equally."""
        return self.constants[molecule.numbers, column] + self.constants[0, column] * molecule.charge / len(molecule)

    def _tensors(self) -> dict[str, Any]:
        tensors = {f"member{k}/{name}": value for k, w in enumerate(self.members) for name, value in w.items()}
        tensors |= {name: getattr(self, name) for name in ("constants", "spread", "sigma")}
        return {name: np.ascontiguousarray(value) for name, value in sorted(tensors.items()) if value is not None}

    @cached_property
    def identifier(self) -> str:
        """The name, and a digest of the exact weights."""
        digest = hashlib.sha256()
        for value in self._tensors().values():
            digest.update(value.astype("<f8", copy=False))
        return f"{self.name}@{digest.hexdigest()[:12]}"

    def heads(self) -> Floats:
        """[member, feature + atomic number, column]: each member's head, and below it the constants."""
        return np.array([np.vstack([w["head"], self.constants]) for w in self.members])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with each tensor in the narrowest type that holds it exactly."""
        tensors = {name: _narrowest(value) for name, value in self._tensors().items()}
        settings = {key: value for key, value in asdict(self.network).items() if value != np.inf}
        description = {key: getattr(self, key) for key in _DESCRIPTION}
        description |= {"architecture": self.network.name, "settings": settings}
        metadata = {"zetalift_format": str(FORMAT_VERSION), "zetalift": json.dumps(description)}
        partial = Path(f"{path}.partial")
        partial.write_bytes(safetensors.numpy.save(tensors, metadata))
        partial.replace(path)


ModelLike = Model | str | os.PathLike[str] | None


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.safetensors"))


@lru_cache(8)
def _read(path: str, _stamp: tuple[int, int]) -> Model:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = int(metadata["zetalift_format"])
            if version <= FORMAT_VERSION:
                tensors = {name: file.get_tensor(name).astype(float) for name in file.keys()}  # noqa: SIM118
                description = json.loads(metadata["zetalift"])
                members: dict[int, Weights] = {}
                for name in [name for name in tensors if name.startswith("member")]:
                    member, _, key = name.removeprefix("member").partition("/")
                    members.setdefault(int(member), {})[key] = tensors.pop(name)
                network = ARCHITECTURES[description["architecture"]](**description["settings"])
                if version == 1:  # the charge's row was not in use
                    tensors["constants"][0] = 0
                    if "spread" in tensors:
                        tensors["spread"][network.features] = 0
                fields = {key: description[key] for key in _DESCRIPTION}
                return Model(network=network, members=[members[k] for k in sorted(members)], **tensors, **fields)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UnsupportedInput("model", f"{path} is not a whole zetalift model file ({error!r})") from error
    raise UnsupportedInput(
        "model", f"{path} has model format {version}, and this zetalift reads up to {FORMAT_VERSION}: upgrade zetalift"
    )


def load_model(model: ModelLike = None, default: str = "default") -> Model:
    """A model from a built-in name or a path. A model that is already loaded is returned as it is."""
    if isinstance(model, Model):
        return model
    name = os.fspath(model or default)
    for path in (f"{BUILT_IN}{os.sep}{name}.safetensors", name):
        if os.path.isfile(path):
            status = os.stat(path)
            return _read(os.path.abspath(path), (status.st_mtime_ns, status.st_size))
    raise UnsupportedInput("model", f"{name} is neither a file nor a built-in model ({', '.join(built_in_names())})")
