"""QCSchema in and out, and a QCEngine harness. Importing this module registers the program "zetalift"."""

from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from . import __version__
from .checks import Allowances
from .checks.traits import check_traits
from .correction import Corrector, Result
from .errors import UnsupportedInput, require
from .models.model import ModelLike
from .qcschema_records import integrals_of, level_of, molecule_of

qcengine = require("qcengine", "qcengine")
from qcelemental.models.v2 import AtomicInput, AtomicResult  # noqa: E402
from qcengine.programs.model import ProgramHarness  # noqa: E402

_ORDERS = {"energy": 0, "gradient": 1, "hessian": 2}
_corrector: Any = lru_cache(16)(Corrector)  # so that an optimisation's bonding is checked on its first step alone


def _term(calculation: dict[str, Any], program: str, model: ModelLike, allow: Allowances) -> Result:
    specification = calculation["specification"]
    if (order := _ORDERS.get(specification["driver"])) is None:
        raise UnsupportedInput("host", f"the driver must be energy, gradient or hessian, not {specification['driver']}")
    molecule = molecule_of(calculation)
    check_traits(molecule.traits, allow.gas_phase_correction)
    corrector = _corrector(level_of(specification, program), model, allow)
    return corrector.step(molecule, order > 0, order > 1, integrals_of(specification, program))


def lift(
    result: Any, *, model: ModelLike = None, gas_phase_correction: bool = False, structure_check: bool = True
) -> Any:
    """Another program's `AtomicResult`, of either schema version, with the correction in its energy and derivatives.

    `extras["zetalift"]` holds the term, its uncertainty and the uncorrected energy.
    """
    data = result.convert_v(2).model_dump(mode="json")
    calculation = data["input_data"] | {key: data[key] for key in ("molecule", "extras", "properties")}
    term = _term(calculation, data["provenance"]["creator"], model, Allowances(structure_check, gas_phase_correction))
    properties, size = data["properties"], 3 * len(term.atomic)
    hessian = None if term.hessian is None else term.hessian.transpose(0, 2, 1, 3).reshape(size, size)
    data["extras"]["zetalift"] = {
        "level": term.level,
        "target": term.target,
        "model": term.model,
        "correction_hartree": term.correction,
        "uncertainty_hartree": term.uncertainty,
        "uncorrected_energy_hartree": properties["return_energy"],
    }
    for driver, change in (("energy", term.correction), ("gradient", term.gradient), ("hessian", hessian)):
        for home, key in ((properties, f"return_{driver}"), (data, "return_result")):
            if home is data and driver != calculation["specification"]["driver"]:
                continue
            if change is None:
                home.pop(key, None)  # a derivative that was not asked for would stay uncorrected
            elif home.get(key) is not None:
                home[key] = (np.reshape(home[key], np.shape(change)) + change).tolist()
    return AtomicResult(**data).convert_v(result.schema_version)


class Harness(ProgramHarness):
    """Runs the program that the keyword "program" names (Psi4 by default), and lifts its result.

    The keywords "model", "gas_phase_correction" and "structure_check" go to `lift`, and all others to that program.
    """

    _defaults: ClassVar[dict[str, Any]] = {
        "name": "zetalift",
        "scratch": False,
        "thread_safe": False,
        "thread_parallel": True,
        "node_parallel": False,
        "managed_memory": True,
    }

    @staticmethod
    def found(raise_error: bool = False) -> bool:
        return True

    def get_version(self) -> str:
        return __version__

    def compute(self, input_data: AtomicInput, config: Any) -> AtomicResult:
        data = input_data.model_dump(mode="json")
        keywords = data["specification"]["keywords"]
        program = data["specification"]["program"] = keywords.pop("program", "psi4")
        options = {
            key: keywords.pop(key) for key in ("model", "gas_phase_correction", "structure_check") if key in keywords
        }
        allow = Allowances(options.get("structure_check", True), options.get("gas_phase_correction", False))
        try:
            corrector = _corrector(level_of(data["specification"], program), options.get("model"), allow)
            corrector.check_step(molecule_of(data))  # refuse before the SCF, not after
            host = qcengine.get_program(program)
            result = lift(host.compute(AtomicInput(**data), config), **options)
        except UnsupportedInput as refusal:
            raise qcengine.exceptions.InputError(str(refusal)) from refusal
        return result.model_copy(update={"input_data": input_data})


if "zetalift" not in qcengine.list_all_programs():
    qcengine.register_program(Harness())
