"""Total energies with no SCF, and the terms of the equation behind them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .checks import Allowances
from .correction import Corrector, Result
from .elements import RADII
from .errors import UnsupportedInput
from .levels import NO_BASIS
from .models.backend import NUMPY
from .models.deep_dft import DeepDft, bond_energy, coulomb_energy, wall_energy
from .models.graph import graph_of
from .models.model import ModelLike, load_model
from .molecule import Floats, Ints, Molecule
from .units import BOHR, EV


@dataclass(frozen=True, eq=False)
class Prediction:
    """In Hartree and bohr."""

    energy: float
    atomic: Floats
    gradient: Floats | None
    hessian: Floats | None
    target: str
    model: str

    @classmethod
    def of(cls, result: Result) -> "Prediction":
        return cls(result.correction, result.atomic, result.gradient, result.hessian, result.target, result.model)


@dataclass(frozen=True, eq=False)
class Explanation:
    """In Hartree and bohr. The self-energies and the three terms of every pair sum to `energy`."""

    energy: float
    numbers: Ints  # [atom]
    charges: Floats  # [atom]
    self_energies: Floats  # [atom]
    pairs: Ints  # [pair, 2], each once
    distances: Floats  # [pair], like all that follow
    screening: Floats  # beta 1
    depth: Floats  # beta 2
    stiffness: Floats  # beta 3
    reach: Floats  # beta 4
    coulomb: Floats
    bond: Floats
    wall: Floats
    target: str
    model: str

    def curves(self, distances: ArrayLike) -> Floats:
        """[pair, distance]: each pair's energy at other distances, with its parameters and charges held fixed."""
        r, (first, second) = np.asarray(distances) * BOHR, self.pairs.T
        charges, contact = self.charges[first] * self.charges[second], RADII[self.numbers[self.pairs]].sum(1)
        bond = bond_energy(np, self.depth[:, None], self.stiffness[:, None], self.reach[:, None] * BOHR, r)
        return (
            bond
            + (coulomb_energy(self.screening[:, None], charges[:, None], r) + wall_energy(np, contact[:, None], r)) / EV
        )

    def equilibrium_distances(self) -> Floats:
        """[pair], where each curve is lowest; NaN for a curve with no well."""
        grid = self.reach[:, None] * np.linspace(0.8, 1.5, 701)
        energies = self.curves(grid)
        lowest = energies.argmin(1)
        return np.where((lowest > 0) & (lowest < 700), grid[np.arange(len(grid)), lowest], np.nan)


def predictor(model: ModelLike = None, allow: Allowances | None = None) -> Corrector:
    """A surrogate is a model whose correction to no calculation at all is the whole energy."""
    loaded = load_model(model, default="surrogate")
    for level in loaded.levels:
        if level.endswith(f"/{NO_BASIS}"):
            return Corrector(level, loaded, allow)
    raise UnsupportedInput("model", f"the model {loaded.name} gives corrections, not total energies")


def predict(
    numbers: ArrayLike,
    positions: ArrayLike,
    charge: int = 0,
    *,
    gradient: bool = False,
    hessian: bool = False,
    model: ModelLike = None,
    structure_check: bool = True,
) -> Prediction:
    """The surrogate's total energy. Positions are in bohr, and bonds may be broken."""
    molecule = Molecule.of(numbers, positions, charge)
    return Prediction.of(predictor(model, Allowances(structure_check)).step(molecule, gradient, hessian))


def explain_molecule(corrector: Corrector, molecule: Molecule) -> Explanation:
    model, result = corrector.model, corrector.step(molecule)
    if not isinstance(model.network, DeepDft) or len(model.members) > 1:
        raise UnsupportedInput(
            "model", f"only a single deep-dft network has terms to explain, and {model.name} is not one"
        )
    w, (graph, vectors) = model.members[0], graph_of([molecule], model.network.cutoff)
    t, unit = model.network.terms(NUMPY, w, graph, vectors), w["head"].item()
    once = (graph.neighbours > np.arange(len(molecule))[:, None]) & (graph.mask > 0)
    return Explanation(
        *(result.correction, molecule.numbers, t.charge, t.self_energy * unit + model.atomic_constants(molecule, 0)),
        np.column_stack([np.nonzero(once)[0], graph.neighbours[once]]),
        *(t.distance[once] / BOHR, t.screening[once] * unit * EV, t.depth[once] * unit, t.stiffness[once]),
        *(t.reach[once] / BOHR, t.coulomb[once] * unit, t.bond[once] * unit, t.wall[once] * unit),
        *(result.target, result.model),
    )


def explain(
    numbers: ArrayLike, positions: ArrayLike, charge: int = 0, *, model: ModelLike = None, structure_check: bool = True
) -> Explanation:
    """Every charge, parameter and term of the surrogate's equation. Positions are in bohr."""
    return explain_molecule(predictor(model, Allowances(structure_check)), Molecule.of(numbers, positions, charge))
