"""What a reader returns."""

from dataclasses import dataclass, field
from typing import Literal

from ..errors import UnsupportedInput
from ..levels import Level
from ..molecule import Floats, Ints, Molecule


@dataclass
class Job:
    """The last job of a finished output. Energies are in Hartree."""

    program: str
    level: Level  # with the dispersion term's name, if there is one
    scf_energy: float  # exactly as the program printed it
    dispersion_energy: float = 0.0
    dispersion_in_scf: bool = False  # whether `scf_energy` already holds `dispersion_energy`
    integrals: Literal["exact", "fitted", "fitted-coulomb"] = "exact"  # RI-JK is "fitted"; RI-J and RIJCOSX the last
    temperature: float | None = None  # kelvin; this and the next two come from a frequency job
    enthalpy_term: float | None = None  # H minus the electronic energy
    free_energy_term: float | None = None  # G minus the electronic energy

    @property
    def energy(self) -> float:
        """The SCF energy with the dispersion term in it once."""
        return self.scf_energy + (0.0 if self.dispersion_in_scf else self.dispersion_energy)


@dataclass
class Record:
    """One structure of a file."""

    numbers: Ints  # [atom]
    positions: Floats  # [atom, 3], bohr
    charge: int | None = None  # None where the file states none
    traits: dict[str, str] = field(default_factory=dict)  # keys of checks.traits.REASONS, with their evidence
    job: Job | None = None  # for a finished output


def molecule_of(record: Record | UnsupportedInput, charge: int | None) -> Molecule:
    """`charge` serves a record that states none."""
    if isinstance(record, UnsupportedInput):
        raise record
    if charge is not None and record.charge not in (None, charge):
        raise UnsupportedInput("charge", f"--charge {charge} contradicts the file, which states {record.charge}")
    if not len(record.numbers):
        raise UnsupportedInput("format", "the frame has no atoms")
    return Molecule(record.numbers, record.positions, record.charge or charge or 0, record.traits)
