"""Refuses an ion whose charge the network fails to see in its geometry, as its correction would be far off."""

from ..errors import UnsupportedInput
from ..models import engine
from ..models.model import Model
from ..molecule import Molecule

_MOST_ATOMS = 150  # in a larger system the reading's small errors add up to a whole charge


def check_charge_is_seen(model: Model, molecule: Molecule, values: engine.Values | None = None) -> None:
    """`values` are the model's for this molecule, if the caller has them already."""
    head = model.members[0].get("charge_head")
    if head is None or not molecule.charge or len(molecule) > _MOST_ATOMS:
        return
    seen = float((values or engine.evaluate(model, [molecule], model.columns[0])[0]).pooled[0] @ head)
    if abs(seen - molecule.charge) > 0.4 + len(molecule) / 200:
        raise UnsupportedInput(
            "charged_group",
            f"the model reads a charge of {seen:+.1f} from this geometry, and not {molecule.charge:+d}: it does not "
            "know this kind of ion, whose charge is probably spread over many atoms",
        )
