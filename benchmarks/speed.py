"""Times every interface on one thread, beside the imported 30-member ensemble, gCP and the SCF. It needs Linux."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from ase import Atoms
from common import arguments, published, table

import zetalift
from zetalift.ase import Correction
from zetalift.data.files import frame_text, read_frames
from zetalift.data.frames import Frame
from zetalift.data.smiles import from_smiles
from zetalift.levels import parse_level
from zetalift.molecule import Molecule
from zetalift.pyscf import lift
from zetalift.pyscf.build import mean_field, mole
from zetalift.readers import read
from zetalift.units import BOHR
from zetalift.workflows.baselines import gcp

LEVEL = "b3lyp/cc-pvdz"
TWENTY_ATOMS = ["CCCCCC", "CCOC(=O)CCC", "NCCc1ccccc1", "CN1CCC(F)CC1", "CSCCC(N)C(=O)O"]
PEAK = """import atexit, sys
atexit.register(lambda: print(*[s for s in open('/proc/self/status') if 'VmHWM' in s], file=sys.stderr))"""


def seconds(action, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*words, repeats=1, code="from zetalift.cli import main; sys.exit(main())"):
    """Seconds and peak megabytes of a fresh process."""
    peaks, line = [], [sys.executable, "-c", f"{PEAK}\n{code}", *map(str, words)]

    def start():
        done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
        peaks.append(int(done.stderr.split()[-2]) // 1024)

    return seconds(start, repeats), peaks[-1]


def write(path, molecules):
    path.write_text("".join(frame_text(Frame(molecule)) for molecule in molecules))
    return path


def small_molecules(paper, folder, hexane):
    rng, kinds = np.random.default_rng(0), [from_smiles(smiles, tries=1) for smiles in TWENTY_ATOMS]
    many = [Molecule(m.numbers, m.positions + 0.03 * rng.normal(size=m.positions.shape)) for m in kinds * 200]
    arrays, one = [(m.numbers, m.positions) for m in many], write(folder / "one.xyz", [hexane])

    def ase_steps(model, count):
        atoms = Atoms(hexane.numbers, hexane.positions * BOHR, calculator=Correction(LEVEL, model=model))
        return [atoms.rattle(1e-3, k) or atoms.get_forces() for k in range(count)]

    interfaces = {
        "`correct_many`, energies": lambda model, n: list(zetalift.correct_many(arrays[:n], LEVEL, model=model)),
        "`correct_many`, with forces": lambda model, n: list(
            zetalift.correct_many(arrays[:n], LEVEL, model=model, gradient=True)
        ),
        "`correct`, one by one": lambda model, n: [zetalift.correct(*pair, LEVEL, model=model) for pair in arrays[:n]],
        "ASE steps, with forces": ase_steps,
    }
    rows = [
        [name, *(round(n / seconds(lambda m=m, n=n, f=f: f(m, n), 2)) for m, n in ((None, 500), (paper, 30)))]
        for name, f in interfaces.items()
    ]
    files = {n: write(folder / f"{n}.xyz", many[:n]) for n in (1000, 100)}
    rows.append(
        [
            "`zetalift correct`, start included",
            *(
                round(n / command("correct", files[n], "--level", LEVEL, "--workers", 1, "--model", m)[0])
                for m, n in (("default", 1000), (paper, 100))
            ),
        ]
    )
    table(["Molecules of 20 atoms a second", "zetalift", "Ensemble"], rows)
    print(f"gCP: {round(1000 / seconds(lambda: [gcp(m, parse_level(LEVEL)) for m in many]))} a second")

    mf = mean_field(mole(hexane, "cc-pvdz"), parse_level(LEVEL))
    scf, lifted = seconds(mf.kernel), lift(mf)
    step = scf + seconds(mf.nuc_grad_method().kernel)
    term = seconds(lambda: [lifted._zetalift(lifted, 0) for _ in range(mf.cycles + 3)]) + seconds(
        lambda: lift(mf)._zetalift(mf, 1), 3
    )
    starts = [command("correct", one, "--level", LEVEL, "--model", model, repeats=5)[0] for model in ("default", paper)]
    print(
        f"Start to first answer: {starts[0]:.2f} s (ensemble {starts[1]:.2f} s), "
        f"{starts[0] / scf:.1%} of hexane's SCF ({scf:.1f} s)"
    )
    print(f"Inside a PySCF optimisation step of hexane: {1000 * term:.0f} ms, {term / step:.2%} of {step:.1f} s\n")
    return many


def large_systems(paper, folder, options):
    box = next(read(options.public / "large" / "alanine_dipeptide_water_2269.pdb"))
    waters = box.positions[22:].reshape(-1, 3, 3)
    tiles = np.concatenate([waters + 66 * np.array(shift) for shift in sorted(np.ndindex(4, 4, 4), key=max)])
    rows = []
    for atoms in (3000, 30_000, 99_999)[: options.sizes]:
        molecule = Molecule(np.tile(box.numbers[22:25], atoms // 3), tiles[: atoms // 3].reshape(-1, 3))
        words = "correct", write(folder / "large.xyz", [molecule]), "--level", LEVEL, "--json"
        rows.append([f"{atoms} atoms of water, with forces", *command(*words, "--gradient")])
        if atoms == 3000:
            call = partial(zetalift.correct, molecule.numbers, molecule.positions, LEVEL, gradient=True)
            rows.append(["... as a call in a running program", seconds(call, 3), "-"])
            rows.append(["... the ensemble, energy alone", *command(*words, "--model", paper)])
    taxol = "import zetalift; from zetalift.readers import read; m = next(read(sys.argv[1]))"
    code = f"{taxol}; zetalift.correct(m.numbers, m.positions, '{LEVEL}', hessian=True)"
    rows.append(["Hessian of taxol", *command(options.public / "large" / "taxol_113.xyz", code=code)])
    return rows


def streams(folder, options):
    rows, water = [], frame_text(Frame(from_smiles("O")))
    for frames in (options.frames // 10, options.frames):
        (folder / "long.xyz").write_text(water * frames)
        rows.append(
            [
                f"{frames} frames of water, all cores",
                *command("correct", folder / "long.xyz", "--level", LEVEL, "--json"),
            ]
        )
    outputs = [
        *(options.public / "outputs").glob("*_dvb_[bh]*_sto3g_[fo]*.out"),
        *(options.public / "outputs").glob("orca4*"),
    ]
    for workers in (1, os.cpu_count()):
        rows.append(
            [
                f"1000 outputs, {workers} worker(s)",
                *command("correct", *(outputs * 1000)[:1000], "--json", "--workers", workers),
            ]
        )
    return rows


def run(options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        published(options.public).save(paper := folder / "paper")
        small_molecules(paper, folder, read_frames(options.public / "bsie-gnn" / "alkanes.xyz")[5].molecule)
        table(
            ["Work, from a cold start", "Seconds", "Peak MB"],
            large_systems(paper, folder, options) + streams(folder, options),
        )


if __name__ == "__main__":
    run(arguments(__doc__, sizes=3, frames=100_000))
