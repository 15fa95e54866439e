"""Features of a calculation that no model covers. Readers and hosts report them; only this module refuses them."""

from collections.abc import Mapping

from ..errors import UnsupportedInput

REASONS = {
    "unfinished": "the run is unconverged, killed or cut off, so it has no final SCF energy",
    "periodic": "periodic cells are not covered; --ignore-cell (ignore_cell=True) treats the atoms as a cluster",
    "correlated": "only Hartree-Fock and DFT energies are covered, and a correlation energy has its own basis error",
    "excited_state": "only ground states are covered",
    "open_shell": "only closed shells are covered",
    "broken_symmetry": "only restricted closed-shell solutions are covered",
    "ghost_atoms": "ghost atoms and counterpoise jobs already treat part of the basis error, so it would count twice",
    "ecp": "effective core potentials are not covered",
    "relativistic": "relativistic Hamiltonians are not covered",
    "smearing": "smeared or fractional occupations are not covered",
    "layered": "ONIOM and other layered methods are not covered",
    "field": "external fields are not covered",
    "double_correction": "the energy already holds a basis-set correction, so it would be corrected twice",
    "edited_method": "the method differs from the standard one of that name",
    "edited_basis": "the basis differs from the standard one of that name",
    "solvent": "implicit solvent changes the basis error in a way that the model has not learned",
    "point_charges": "point charges change the basis error in a way that the model has not learned",
}
ENVIRONMENT = ("solvent", "point_charges")


def check_traits(traits: Mapping[str, str], gas_phase_correction: bool = False, ignore_cell: bool = False) -> None:
    """Refuse the gravest trait. Each maps a key of `REASONS` to the words that gave it away."""
    waived = ENVIRONMENT * gas_phase_correction + ("periodic",) * ignore_cell
    for code, reason in REASONS.items():
        if code in traits and code not in waived:
            way_out = "; --gas-phase-correction (gas_phase_correction=True) adds the gas-phase term regardless"
            raise UnsupportedInput(code, f"{traits[code]}: {reason}{way_out * (code in ENVIRONMENT)}")
