"""`sample` and `label`."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client
from samples import WATER, built, labelled, moved, write

from zetalift.checks.bonds import fragments
from zetalift.data.files import frame_text, read_frames, write_frames
from zetalift.data.frames import Frame
from zetalift.data.labelling import label
from zetalift.errors import UnsupportedInput
from zetalift.pyscf import labels

LEVELS = ["hf/sto-3g", "hf/cc-pvdz"]


def waters(count):
    return write("in.xyz", *(moved(WATER, WATER.positions * (1 + 0.002 * k)) for k in range(count)))


def start(*words):
    return subprocess.Popen(
        [sys.executable, "-m", *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_whole(count):
    frames = read_frames("out.xyz")
    assert [frame.info["id"] for frame in frames] == [f"in-{k}" for k in range(count)]
    assert all(list(frame.energies) == list(frame.gradients) == LEVELS for frame in frames)
    assert not Path("out.xyz.parts").exists()


def test_labels_reproduce_the_stored_ones(tmp_path):
    frames = [
        f
        for f in labelled()
        if {"b3lyp/lean-5z", "b3lyp/6-31g*-cart"} <= f.gradients.keys() and 8 in f.molecule.numbers
    ]
    stored = min(frames, key=lambda frame: frame.molecule.numbers.sum())
    levels = [f"{m}/{b}" for m in ("hf", "b3lyp") for b in ("cc-pvdz", "6-31g*-cart", "lean-5z")]
    with ThreadPoolExecutor(1) as executor:
        (fresh,) = label([Frame(stored.molecule, stored.info)], levels, tmp_path / "out.xyz.gz", executor)
    for level in levels:
        assert fresh.energies[level] == pytest.approx(stored.energies[level], abs=5e-5 if "cart" in level else 1e-5)
        assert fresh.gradients[level] == pytest.approx(stored.gradients[level], abs=2e-4)


def test_a_killed_run_resumes(cli):
    words = ["label", waters(12), "--level", *LEVELS, "-o", "out.xyz", "--workers", 1]
    process = start("zetalift", *words)
    wait_for(lambda: len(list(Path().glob("out.xyz.parts/*.xyz"))) > 1)
    process.kill()
    process.wait()
    assert not Path("out.xyz").exists()
    assert cli(*words)[0] == 0
    assert_whole(12)


def test_a_second_run_adds_only_what_is_missing(cli, monkeypatch):
    cli("label", waters(2), "--level", LEVELS[0], "-o", "out.xyz", "--workers", 1)
    asked, real = [], labels.label
    monkeypatch.setattr(labels, "label", lambda m, levels, grid: asked.extend(levels) or real(m, levels, grid))
    for _ in range(2):
        cli("label", "in.xyz", "--level", *LEVELS, "-o", "out.xyz", "--workers", 1)
    assert [level.name for level in asked] == [LEVELS[1]] * 2
    assert_whole(2)


def test_labelling_in_place_doubles_nothing(cli):
    assert cli("label", waters(2), "--level", LEVELS[0], "-o", "in.xyz", "--workers", 1)[0] == 0
    assert [list(frame.energies) for frame in read_frames("in.xyz")] == [LEVELS[:1]] * 2


@pytest.mark.parametrize("name", ["in.xyz", "IN.XYZ"])
def test_frames_keep_their_keys_and_labels_beside_a_bad_one(cli, name):
    good = frame_text(Frame(WATER, {"id": "w", "split": "test"}, {"b3lyp/cc-pvdz": -76.4}))
    Path(name).write_text(f"3\n\nO 0 0 0\n{good}")
    assert cli("label", name, "--level", LEVELS[0], "-o", "out.xyz", "--workers", 1)[0] == 3
    (frame,) = read_frames("out.xyz")
    assert (frame.info["id"], frame.split, list(frame.energies)) == ("w", "test", ["b3lyp/cc-pvdz", LEVELS[0]])


@pytest.mark.parametrize("comment", ["charge=-1", "Charge=-1", "total_charge=-1", "charge: -1", "-1 1"])
def test_a_data_set_states_its_charge_as_any_structure_file_does(cli, comment):
    Path("in.xyz").write_text(f"2\n{comment}\nO 0 0 0\nH 0 0 0.97\n")
    assert [frame.molecule.charge for frame in read_frames("in.xyz")] == [-1]
    assert cli("label", "in.xyz", "--level", LEVELS[0], "-o", "in.xyz", "--workers", 1)[0] == 0
    assert [frame.molecule.charge for frame in read_frames("in.xyz")] == [-1]


def test_a_box_around_a_molecule_does_not_make_it_periodic(cli):
    box = {"Lattice": "9 0 0 0 9 0 0 0 9"}
    write_frames("boxed.xyz", [Frame(WATER, box)])
    assert not read_frames("boxed.xyz")[0].molecule.traits
    write_frames("in.xyz", [Frame(WATER, box | {"pbc": "F F F"})])
    assert cli("label", "in.xyz", "--level", LEVELS[0], "-o", "out.xyz", "--workers", 1)[0] == 0
    assert cli("correct", "out.xyz", "--level", LEVELS[0])[0] == 0


def test_an_unconverged_scf_is_recorded_and_is_no_label(cli, monkeypatch):
    real = labels.converge

    def stall(mf, guess):
        if mf.mol.nao > 10:
            raise UnsupportedInput("unconverged", "")
        return real(mf, guess)

    monkeypatch.setattr(labels, "converge", stall)
    assert cli("label", waters(3), "--level", *LEVELS, "-o", "out.xyz", "--workers", 1, "--shard", "1/3")[0] == 3
    (frame,) = read_frames("out.1of3.xyz")
    assert (frame.info["id"], list(frame.energies), frame.info["unconverged"]) == ("in-1", LEVELS[:1], LEVELS[1])


def test_a_dask_worker_may_die(cli):
    loopback = [
        "--scheduler-file",
        "dask.json",
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    processes = [start("distributed.cli.dask_scheduler", "--port", 0, *loopback)]
    try:
        processes += [start("distributed.cli.dask_worker", "--nthreads", 1, "--no-nanny", *loopback) for _ in range(2)]
        with Client(scheduler_file="dask.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        processes.append(
            start("zetalift", "label", waters(14), "--level", *LEVELS, "-o", "out.xyz", "--scheduler", "dask.json")
        )
        wait_for(lambda: any(Path().glob("out.xyz.parts/*.xyz")))
        processes[1].send_signal(signal.SIGKILL)
        assert processes[-1].wait(120) == 0
        assert_whole(14)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_sampling_is_seeded_and_keeps_molecules_whole(cli):
    Path("in.smi").write_text("\ufeffsmiles\r\nCO methanol\r\n\r\nnonsense\r\nO.N\r\n")
    words = ["sample", "in.smi", "--snapshots", 3, "--interval", 10, "--scan", 1.5, 2, "--workers", 1]
    assert [cli(*words, "-o", name)[0] for name in ("a.xyz", "b.xyz")] == [3, 3]
    assert Path("a.xyz").read_text() == Path("b.xyz").read_text()
    frames = read_frames("a.xyz")
    assert {(frame.group, len(fragments(frame.molecule))) for frame in frames} == {("CO", 1), ("N.O", 2)}
    assert [frame.info["scale"] for frame in frames[-2:]] == ["1.5", "2"]


def test_overstretched_snapshots_are_dropped_and_pyscf_can_drive(cli):
    cli("sample", "O", "--temperature", 40000, "--snapshots", 8, "--interval", 3, "-o", "hot.xyz")
    assert len(read_frames("hot.xyz")) < 7
    cli("sample", "[H][H]", "--engine", "hf/sto-3g", "--snapshots", 1, "--interval", 1, "-o", "scf.xyz")
    assert np.linalg.norm(np.subtract(*read_frames("scf.xyz")[0].molecule.positions)) == pytest.approx(1.346, abs=0.005)


def test_selection_prefers_what_the_model_has_not_seen(cli):
    write_frames("pool.xyz", [Frame(built(text), {"group": text}) for text in ("O", "C", "C1=PP=C1", "CO", "CBr")])
    cli("sample", "pool.xyz", "--select", 2, "-o", "out.xyz")
    assert [frame.group for frame in read_frames("out.xyz")] == ["CBr", "C1=PP=C1"]
