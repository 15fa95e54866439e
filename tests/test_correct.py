import doctest
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from samples import LEVEL, ROOT, WATER, built, labelled, together

import zetalift
from zetalift import correction
from zetalift.training.residuals import residuals
from zetalift.units import KCAL


@given(st.lists(st.sampled_from(["[OH-]", "[NH4+]", "CC(=O)[O-]", "[Cl-]", "CO"]), min_size=2, max_size=2))
def test_far_apart_ions_add_up(names):
    parts = [built(name) for name in names]
    first, second, both = (
        zetalift.correct(m.numbers, m.positions, LEVEL, m.charge, structure_check=False).members
        for m in (*parts, together(*parts, 50))  # the check refuses opposite ions this far apart
    )
    assert both == pytest.approx(first + second, abs=1e-10)


@pytest.mark.parametrize("level", [level for level in zetalift.load_model().levels if level.startswith("b3lyp5/")])
def test_the_two_b3lyps_have_nearly_one_correction(level):
    structures = [(m.numbers, m.positions) for m in map(built, ["C", "N", "O", "F", "P", "S", "Cl"])]
    own, parent = (
        [result.correction * KCAL for result in zetalift.correct_many(structures, name)]
        for name in (level, level.replace("b3lyp5", "b3lyp"))
    )
    assert own == pytest.approx(parent, abs=0.3 if "sto-3g" in level else 0.1)


def test_an_ion_whose_charge_the_network_misses_is_refused():
    ion, model = built("CC(=O)[O-]"), zetalift.load_model()
    blind = replace(model, members=[model.members[0] | {"charge_head": 0 * model.members[0]["charge_head"]}])
    assert zetalift.correct(ion.numbers, ion.positions, LEVEL, -1).correction < 0
    with pytest.raises(zetalift.UnsupportedInput, match=r"reads a charge of .0\.0"):
        zetalift.correct(ion.numbers, ion.positions, LEVEL, -1, model=blind)
    stream = [(ion.numbers, ion.positions, -1), (WATER.numbers, WATER.positions)]
    refused, water = zetalift.correct_many(stream, LEVEL, model=blind)
    assert refused.code == "charged_group"
    assert water.correction == pytest.approx(zetalift.correct(*stream[1], LEVEL).correction, abs=1e-12)


def test_the_docstring_example():
    assert doctest.testmod(correction) == (0, 2)


def test_a_result_is_consistent():
    result = zetalift.correct(WATER.numbers, WATER.positions, level="B3LYP-D3BJ/cc-pVDZ", hessian=True)
    assert (result.level, result.target) == (LEVEL, "b3lyp/cc-pv5z")
    assert [result.atomic.sum(), result.members.mean()] == pytest.approx([result.correction] * 2, abs=1e-12)
    assert result.members.std() == result.uncertainty > 0
    assert (result.gradient.shape, result.hessian.shape) == ((3, 3), (3, 3, 3, 3))


def test_a_stream_goes_on_past_a_refusal():
    good = WATER.numbers, WATER.positions
    results = list(zetalift.correct_many([good, ([8], [[0, 0]]), (*good, 1), good] * 20, LEVEL))
    assert [getattr(result, "code", None) for result in results] == [None, "shape", "charge", None] * 20
    assert results[-1].correction == pytest.approx(zetalift.correct(*good, LEVEL).correction, abs=1e-12)


def test_inference_loads_no_framework():
    script = (
        "import sys, zetalift; zetalift.correct([1, 1], [[0, 0, 0], [0, 0, 1.4]], 'hf/cc-pvdz', hessian=True);"
        "print(sorted({'jax', 'torch', 'scipy', 'pyscf', 'ase', 'rdkit', 'matplotlib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_core_levels_ship_in_every_basis():
    bases = ["cc-pvdz", "def2-svp", "6-31g*-cart", "6-31g*-sph", "sto-3g", "cc-pvtz", "def2-tzvp"]
    assert {f"{m}/{b}" for m in ("hf", "b3lyp", "b3lyp5", "pbe0") for b in bases} <= zetalift.load_model().levels.keys()


def test_the_stated_errors_are_those_on_the_test_split():
    model = zetalift.load_model()
    errors = [r.error for r in residuals(model, [f for f in labelled() if f.split == "test"]) if r.level == LEVEL]
    assert np.abs(errors).mean() * KCAL == pytest.approx(model.errors["test"][LEVEL]["mae_kcal_mol"], rel=0.25)


def test_shipped_models_give_their_frozen_values():
    frozen = json.loads((ROOT / "tests" / "frozen.json").read_text())
    default, surrogate = (
        zetalift.correct(WATER.numbers, WATER.positions, LEVEL),
        zetalift.predict(WATER.numbers, WATER.positions),
    )
    assert {default.model: default.correction, surrogate.model: surrogate.energy} == pytest.approx(frozen, abs=1e-9)


def test_a_model_file_keeps_everything(tmp_path):
    model, ethanol = zetalift.load_model(), built("CCO")
    replace(model).save(tmp_path / "copy")
    copy = zetalift.load_model(tmp_path / "copy")
    assert (copy.identifier, copy.errors, copy.groups, copy.network) == (
        model.identifier,
        model.errors,
        model.groups,
        model.network,
    )
    members = [zetalift.correct(ethanol.numbers, ethanol.positions, LEVEL, model=m).members for m in (model, copy)]
    assert np.array_equal(*members)


@pytest.mark.parametrize("name", ["multipole", "bsie-gnn", "deep-dft"])
def test_files_of_format_1_still_open(name):
    path = ROOT / "tests" / "formats" / f"1-{name}.safetensors"
    result = zetalift.correct(WATER.numbers, WATER.positions, "hf/sto-3g", model=path)
    assert result.correction == pytest.approx(zetalift.load_model(path).provenance["water"], abs=1e-10)


@pytest.mark.parametrize("name", ["1-multipole", "1-bsie-gnn", "2-multipole", "3-multipole"])
def test_stored_models_keep_their_values_for_an_ion(name):
    path, stored = ROOT / "tests" / "formats" / f"{name}.safetensors", ROOT / "tests" / "formats" / "hydroxide.json"
    result = zetalift.correct([8, 1], [[0, 0, 0], [0, 0, 1.8]], "hf/sto-3g", -1, model=path, structure_check=False)
    assert [result.correction, result.uncertainty] == pytest.approx(json.loads(stored.read_text())[name], abs=1e-10)


@pytest.mark.parametrize(("version", "sigma"), [(4, 1.4148335523), (5, 23.5989432883)])
def test_stored_models_keep_their_error_bar_for_distant_atoms(version, sigma):
    water = np.array([[0, 0, 0], [0, 0, 1.8], [1.8, 0, 0]])
    path = ROOT / "tests" / "formats" / f"{version}-multipole.safetensors"
    result = zetalift.correct([8, 1, 1] * 2, [*water, *water + np.array([0, 10, 0])], "hf/sto-3g", model=path)
    assert [result.correction, result.uncertainty] == pytest.approx([4.2054048669, sigma], abs=1e-9)


def test_unusable_model_files_are_named(tmp_path):
    safetensors.numpy.save_file({"x": np.zeros(1)}, tmp_path / "newer", {"zetalift_format": "99"})
    (tmp_path / "junk").write_text("not a model")
    for name, words in (("newer", "upgrade zetalift"), ("junk", "not a whole"), ("absent", "neither a file")):
        with pytest.raises(zetalift.UnsupportedInput, match=words):
            zetalift.load_model(tmp_path / name)
