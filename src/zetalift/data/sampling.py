"""Geometries to label: SMILES, MMFF, an optimisation, then snapshots of thermostatted dynamics."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks.bonds import BONDED, contacts, fragments, ratios
from ..checks.traits import check_traits
from ..correction import Corrector
from ..errors import UnsupportedInput, require
from ..molecule import Floats
from ..units import BOHR, BOLTZMANN, EV
from ..workflows.scan import halves, separated
from .frames import Frame
from .relaxation import relax
from .smiles import canonical, from_smiles

require("ase", "sample")
from ase import Atoms, units  # noqa: E402
from ase.md.langevin import Langevin  # noqa: E402

_STEP = 0.5  # fs
_LONGEST_BOND = 1.3  # times its length at equilibrium


@dataclass(frozen=True)
class Sampling:
    snapshots: int = 10  # for each SMILES, beside its optimised structure
    temperature: float = 1000.0
    interval: float = 100.0  # fs
    engine: str = "gfn2-xtb"  # or a PySCF level
    scales: Sequence[float] = ()  # of the closest contact, for a complex's separation scan
    seed: int = 0


def _dynamics(atoms: Atoms, settings: Sampling, rng: np.random.Generator) -> Iterator[Floats]:
    # From a minimum, half of the kinetic energy turns into potential energy, so it starts with twice its share.
    heat = 2 * BOLTZMANN * EV * settings.temperature
    atoms.set_momenta(rng.normal(size=(len(atoms), 3)) * np.sqrt(atoms.get_masses()[:, None] * heat))
    md = Langevin(
        atoms, _STEP * units.fs, temperature_K=settings.temperature, friction=0.02 / units.fs, fixcm=False, rng=rng
    )
    for _ in range(settings.snapshots if len(atoms) > 1 else 0):
        md.run(max(round(settings.interval / _STEP), 1))
        yield atoms.positions / BOHR


def sample(smiles: str, settings: Sampling) -> list[Frame]:
    """The optimised structure, the snapshots in which no bond is overstretched, and a complex's scan."""
    group, stamp = canonical(smiles), zlib.crc32(f"{smiles} {settings.seed}".encode())
    rng = np.random.default_rng(stamp)
    molecule = from_smiles(smiles, rng, tries=1)
    check_traits(molecule.traits)
    resting, atoms = relax(molecule, settings.engine)
    first, second, lengths = contacts(resting, BONDED)
    found = [(resting, {"temperature": "0"})]
    for positions in _dynamics(atoms, settings, rng):
        if (ratios(snapshot := replace(molecule, positions=positions), first, second) < _LONGEST_BOND * lengths).all():
            found.append((snapshot, {"temperature": f"{settings.temperature:g}"}))
    if "." in group and len(fragments(resting)) > 1:
        found += [
            (separated(resting, halves(resting)[1], scale)[0], {"scale": f"{scale:g}"}) for scale in settings.scales
        ]
    common = {"kind": "complex" if "." in group else "molecule", "smiles": smiles, "group": group}
    return [
        Frame(geometry, {"id": f"{stamp:08x}-{k:04d}", **common, **info}) for k, (geometry, info) in enumerate(found)
    ]


def least_certain(frames: Sequence[Frame], corrector: Corrector, count: int) -> list[Frame]:
    """The frames whose labels would teach most. Each pick narrows the error bars of frames like it before the next.

    Frames that the model refuses for their elements or charged groups come first.
    """
    results = corrector.each([frame.molecule for frame in frames])
    picks = [
        k for k, r in enumerate(results) if isinstance(r, UnsupportedInput) and r.code in ("element", "charged_group")
    ]
    known = {k: r for k, r in enumerate(results) if not isinstance(r, UnsupportedInput)}
    spread = np.array([(r.members - r.correction) / np.sqrt(len(r.atomic)) for r in known.values()])
    noise, places = np.median((spread**2).sum(-1)) if known else 0.0, list(known)
    for _ in range(min(count - len(picks), len(known))):
        best = spread[row := int((spread**2).sum(1).argmax())].copy()
        picks.append(places.pop(row))
        spread, variance = np.delete(spread, row, axis=0), best @ best + 1e-30
        spread -= np.outer(spread @ best, best) * (1 - np.sqrt(noise / (noise + variance))) / variance
    return [frames[k] for k in picks[:count]]
