import json
import shutil
import sys

import numpy as np
import pytest
import qcengine
from qcelemental.models import v2
from samples import LEVEL, WATER

import zetalift
from zetalift import qcschema

MOLECULE = {"symbols": ["O", "H", "H"], "geometry": WATER.positions.ravel().tolist()}
TERM = zetalift.correct(WATER.numbers, WATER.positions, LEVEL, hessian=True)
needs_psi4 = pytest.mark.skipif(not shutil.which("psi4"), reason="Psi4 is not installed")
needs_v1 = pytest.mark.skipif(sys.version_info >= (3, 14), reason="QCElemental's version 1 classes end at Python 3.13")


def result(driver="gradient", method="b3lyp", keywords=None, **molecule):
    specification = {"driver": driver, "model": {"method": method, "basis": "cc-pVDZ"}, "keywords": keywords or {}}
    return v2.AtomicResult(
        molecule=MOLECULE | molecule,
        input_data={"molecule": MOLECULE | molecule, "specification": specification},
        properties={"return_energy": -76.0, "calcinfo_natom": 3, "calcinfo_nbasis": 24},
        return_result={"energy": -76.0, "gradient": np.zeros((3, 3)), "hessian": np.zeros((9, 9))}[driver],
        provenance={"creator": "Psi4"},
        success=True,
    )


@pytest.mark.parametrize("version", [pytest.param(1, marks=needs_v1), 2])
@pytest.mark.parametrize(
    ("driver", "expected"),
    [
        ("energy", TERM.correction - 76),
        ("gradient", TERM.gradient),
        ("hessian", TERM.hessian.transpose(0, 2, 1, 3).reshape(9, 9)),
    ],
)
def test_a_result_is_lifted_in_its_own_version(version, driver, expected):
    lifted = qcschema.lift(result(driver).convert_v(version))
    assert lifted.schema_version == version
    assert lifted.return_result == pytest.approx(expected, abs=1e-7)
    assert lifted.properties.return_energy == pytest.approx(TERM.correction - 76)


@pytest.mark.parametrize(
    ("build", "code"),
    [
        (lambda: qcschema.lift(result()), "double_correction"),
        (lambda: result(method="mp2"), "correlated"),
        (lambda: result(keywords={"pcm": True}), "solvent"),
        (lambda: result(keywords={"puream": False}), "level"),
        (lambda: result(keywords={"dft_alpha": 0.3}), "edited_method"),
        (lambda: result(molecular_multiplicity=3), "open_shell"),
        (lambda: result(real=[True, False, False]), "ghost_atoms"),
    ],
)
def test_refusals(build, code):
    given = build()
    with pytest.raises(zetalift.UnsupportedInput) as refusal:
        qcschema.lift(given)
    assert refusal.value.code == code


@pytest.mark.parametrize("version", [1, 2])
def test_the_command_reads_results(cli, tmp_path, version):
    record = json.loads(result().serialize("json"))
    if version == 1:  # which holds the specification at the top
        record |= record.pop("input_data")["specification"] | {"schema_name": "qcschema_output", "schema_version": 1}
    (tmp_path / "job.json").write_text(json.dumps(record))
    status, (row,) = cli("correct", "job.json", "--json")
    assert (status, row["level"], row["energy_hartree"]) == (0, LEVEL, pytest.approx(TERM.correction - 76))


@needs_psi4
def test_the_harness_lifts_psi4():
    job = v2.AtomicInput(
        molecule=MOLECULE, specification={"driver": "gradient", "model": {"method": "b3lyp", "basis": "cc-pvdz"}}
    )
    plain, lifted = (qcengine.compute(job, name, True, {"ncores": 1, "memory": 1}) for name in ("psi4", "zetalift"))
    assert lifted.return_result - plain.return_result == pytest.approx(TERM.gradient, abs=1e-7)
    assert lifted.properties.return_energy - plain.properties.return_energy == pytest.approx(TERM.correction)
