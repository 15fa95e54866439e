from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import WATER, built, labelled, small

import zetalift
from zetalift.data.files import ANI_LEVEL, read_frames, write_frames
from zetalift.data.frames import Frame, by_split, split_of
from zetalift.models.deep_dft import DeepDft
from zetalift.models.multipole import Multipole
from zetalift.pyscf import lift
from zetalift.pyscf.build import mole
from zetalift.training import loop
from zetalift.training.batches import Batcher
from zetalift.training.recipes import RECIPES, Recipe
from zetalift.training.residuals import residuals
from zetalift.training.targets import Targets, robust_fit
from zetalift.training.trainer import train
from zetalift.units import BOHR, EV, KCAL

TINY = Multipole(layers=1, channels=8, scalars=16)


def error(model, frames):
    return np.mean([abs(residual.error) for residual in residuals(model, frames)])


def test_the_split_is_fixed_for_good():
    assert [split_of(group) for group in ("CCO", "PP", "gdb11_s02-0")] == ["train", "validation", "validation"]
    assert 0.04 < np.mean([split_of(str(k)) == "test" for k in range(2000)]) < 0.1


@given(st.text(st.characters(codec="utf-8", categories=["L", "N", "P", "S"]), min_size=1), st.floats(-77, -75))
def test_a_data_file_keeps_its_frames(tmp_path_factory, text, energy):
    path = tmp_path_factory.mktemp("data") / "set.xyz.gz"
    write_frames(
        path, [Frame(WATER, {"group": text}, {"hf/6-31g*-cart": energy}, {"hf/6-31g*-cart": WATER.positions / 50})]
    )
    (frame,) = read_frames(path)
    assert (frame.group, frame.energies) == (text, pytest.approx({"hf/6-31g*-cart": energy}, abs=1e-8))
    assert frame.gradients["hf/6-31g*-cart"] == pytest.approx(WATER.positions / 50, abs=1e-6)


def test_ani_files_are_read(tmp_path):
    with h5py.File(tmp_path / "ani.h5", "w") as file:
        group = file.create_group("set/set-0")
        group["species"], group["energies"] = np.array(list("OHH"), "S1"), [-76.3, -76.4]
        group["coordinates"] = [WATER.positions * BOHR] * 2
    frames = read_frames(tmp_path / "ani.h5")
    assert [(frame.group, frame.energies[ANI_LEVEL]) for frame in frames] == [("set-0", -76.3), ("set-0", -76.4)]
    assert frames[0].molecule.positions == pytest.approx(WATER.positions)


def test_forces_in_ev_are_told_from_those_of_a_minimal_basis(tmp_path):
    def read_back(level, pull):
        along = np.array([[1.0, 1, 1], [-1, -1, -1]])
        gradients = {"hf/cc-pv5z": 0.006 * along, level: pull * along}
        write_frames(tmp_path / "n2.xyz", [Frame(built("N#N"), {}, dict.fromkeys(gradients, -108.0), gradients)])
        return read_frames(tmp_path / "n2.xyz")[0].gradients[level][0, 0]

    assert read_back("hf/sto-3g", 0.256) == pytest.approx(0.256, abs=1e-6)  # as in NO+
    for level, pull in (("hf/cc-pvdz", 0.01 * EV), ("hf/sto-3g", 0.015 * EV)):
        with pytest.raises(zetalift.UnsupportedInput, match="Hartree/Angstrom"):
            read_back(level, pull)


def test_bad_data_are_errors(tmp_path):
    write_frames(tmp_path / "ev.xyz", [Frame(WATER, {}, {"hf/sto-3g": -75.0, "hf/cc-pvdz": -76 * EV})])
    with pytest.raises(zetalift.UnsupportedInput, match="Hartree"):
        read_frames(tmp_path / "ev.xyz")
    with pytest.raises(zetalift.UnsupportedInput, match="both sides"):
        by_split(Frame(WATER, {"split": split}) for split in ("train", "test"))
    with pytest.raises(zetalift.UnsupportedInput, match="m06/sto-3g"):
        Targets(small(), ["hf/sto-3g", "m06/sto-3g"], "cc-pv5z")


def test_training_learns_and_an_interrupted_run_ends_the_same(tmp_path, monkeypatch):
    class Interrupted(Exception):
        pass

    def interrupt(report):
        if report.epoch > 20:
            raise Interrupted

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    job = small(), TINY, Recipe(epochs=40, batch_atoms=24, batches_per_step=2, rate=0.01), ["hf/cc-pvdz"]
    whole = train(*job)
    with pytest.raises(Interrupted):
        train(*job, checkpoint=tmp_path / "run", progress=interrupt)
    epochs = []
    resumed = train(*job, checkpoint=tmp_path / "run", progress=lambda report: epochs.append(report.epoch))
    assert (resumed.identifier, min(epochs) > 19) == (whole.identifier, True)
    constants_alone = replace(whole, members=[whole.members[0] | {"head": 0 * whole.members[0]["head"]}])
    assert error(whole, small()) < 0.8 * error(constants_alone, small())


def test_the_constants_hold_a_term_in_the_charge():
    frames = [f for f in labelled() if len(f.molecule) < 7]
    energies = [{"hf/cc-pvdz": 0.0, "hf/cc-pv5z": 0.02 * f.molecule.charge - 0.01 * len(f.molecule)} for f in frames]
    targets = Targets(
        [replace(f, energies=e) for f, e in zip(frames, energies, strict=True)], ["hf/cc-pvdz"], "cc-pv5z"
    )
    assert targets.constants[[0, 1, 8], 0] == pytest.approx([0.02, -0.01, -0.01], abs=1e-8)


def test_a_target_without_forces_leaves_those_of_the_other_bases_in_training():
    frames = [f for f in labelled() if "hf/cc-pv5z" in f.gradients and len(f.molecule) == 4][:8]
    frames = [replace(f, gradients={k: f.gradients[k] for k in ("hf/cc-pvdz", "hf/lean-5z")}) for f in frames]
    targets = Targets(frames, ["hf/cc-pvdz", "hf/lean-5z"], "cc-pv5z")
    batch = Batcher(frames, targets, 5.0, Recipe()).build([[0]], 4, np.random.default_rng(0))
    scale, true = targets.scale[0], frames[0].gradients
    assert batch.reference[0].tolist()[:2] == [2, 2]
    assert batch.probe[0] * scale == pytest.approx([1, -1, 0])
    assert batch.gradient[:4] * scale * BOHR == pytest.approx(true["hf/lean-5z"] - true["hf/cc-pvdz"])


def test_a_teaching_level_is_learned_and_not_offered():
    model = train(small(), TINY, Recipe(epochs=1, force_weight=0), ["hf/cc-pvdz"], teaching=["hf/def2-svp"])
    assert list(model.levels) == ["hf/cc-pvdz"] and "hf/def2-svp" in model.columns


def test_the_command_trains_the_papers_ensemble_without_forces(cli):
    write_frames("in.xyz", [Frame(f.molecule, f.info, f.energies) for f in small()])
    settings = ["--set", "batch_atoms=64", "--set", "patience=10", "--set", "layers=1"]
    assert (
        cli(
            "train",
            "in.xyz",
            "--architecture",
            "bsie-gnn",
            "--level",
            "hf/cc-pvdz",
            "--members",
            2,
            *settings,
            "-o",
            "m",
        )[0]
        == 0
    )
    model = zetalift.load_model("m")
    assert len(zetalift.correct(WATER.numbers, WATER.positions, "hf/cc-pvdz", model=model).members) == 2
    assert model.provenance["curves"][0][-1][0] < RECIPES["bsie-gnn"].epochs - 100  # it stopped early
    assert Path("m-loss.png").exists()
    assert not Path("m.checkpoints").exists()


@given(st.integers(0, 10**6))
def test_outliers_do_not_pull_the_constants(seed):
    rng = np.random.default_rng(seed)
    counts, constants = rng.integers(0, 9, (200, 4)).astype(float), rng.normal(size=4)
    energies = counts @ constants + 0.01 * rng.normal(size=200) + 30 * (np.arange(200) < 10)
    assert robust_fit(counts, energies, np.full(4, 1e-8)) == pytest.approx(constants, abs=0.01)


def test_fine_tuning_gives_a_model_for_another_target(cli):
    levels = {"hf/def2-svp", "hf/cc-pvdz"}
    frames = [
        Frame(f.molecule, f.info, {k: f.energies[k] for k in levels}) for f in small() if levels <= f.energies.keys()
    ]
    write_frames("in.xyz", frames)
    assert cli("train", "in.xyz", "--from", "default", "--epochs", 3, "-o", "mine")[0] == 0
    assert error(zetalift.load_model("mine"), frames) < 0.0006
    assert lift(mole(WATER, "def2-svp").RHF(), model="mine").correction.target == "hf/cc-pvdz"


def test_fine_tuning_keeps_a_method_with_two_labels_close_to_its_parent():
    def only(frame, *methods):
        levels = [f"{method}/{basis}" for method in methods for basis in ("cc-pvdz", "lean-5z")]
        return Frame(frame.molecule, frame.info, {level: frame.energies[level] for level in levels})

    def having(method):
        return [f for f in labelled() if f.split == "train" and f"{method}/cc-pvdz" in f.energies]

    rare, start = having("pbe0")[:40], zetalift.load_model()
    frames = [only(f, "b3lyp", "pbe0") for f in rare[:2]] + [only(f, "b3lyp") for f in rare[2:]]
    levels = ["b3lyp/cc-pvdz", "pbe0/cc-pvdz"]
    model = train(frames, start.network, Recipe(epochs=1, rate=1e-6), levels, "lean-5z", start=start)
    assert error(model, [only(f, "pbe0") for f in rare[2:]]) * KCAL < 0.4


def test_deep_dft_takes_on_new_elements_faster_than_from_scratch():
    def totals(frames):
        best = "hf/cc-pvdz"
        return [Frame(f.molecule, f.info, {best: f.energies[best]}, {best: f.gradients[best]}) for f in frames]

    network, recipe = (
        DeepDft(layers=1, width=16),
        replace(RECIPES["deep-dft"], batch_atoms=64, rate=0.01, curriculum=False),
    )
    job = ["hf/none"], "cc-pvdz"
    hydrocarbons = train(totals(small(14, (1, 6))), network, replace(recipe, epochs=120), *job)
    mixed = totals([frame for frame in small(14) if np.sum(frame.molecule.numbers == 6) > 3][:600])
    grown, fresh = (
        train(mixed, network, replace(recipe, epochs=2, rate=0.004), *job, start=start)
        for start in (hydrocarbons, None)
    )
    assert (hydrocarbons.elements, grown.elements) == ([1, 6], [1, 6, 7, 8])
    assert error(grown, mixed) < 0.8 * error(fresh, mixed)
