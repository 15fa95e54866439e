"""What a reader returns."""

from dataclasses import dataclass, field
from typing import Literal

from ..levels import Level
from ..molecule import Floats, Ints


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
