"""Redraws the BSIE-GNN paper's Table 2 and Figures 2 to 5 with zetalift beside it, and the README's picture.

The networks that it trains are kept in build/models, so a second run is quick.
"""

import json
import sys
import time
from dataclasses import replace
from functools import cache

import numpy as np
from common import PICTURES, ROOT, arguments, estimates, mae, published, s66, score, table

from zetalift.data.files import read_frames
from zetalift.levels import parse_level
from zetalift.models.bsie_gnn import BsieGnn
from zetalift.models.deep_dft import DeepDft
from zetalift.models.model import load_model
from zetalift.models.multipole import Multipole
from zetalift.plots import draw_calibration, panels
from zetalift.training import evaluation, trainer
from zetalift.training.recipes import RECIPES, Recipe
from zetalift.units import KCAL
from zetalift.workflows.baselines import scf_energy

sys.path.insert(0, str(ROOT / "scripts"))
from rebuild_models import LAST_STAGE, WORK, cached
from training_sets import ours, repeats, stored, theirs

LEVEL = "b3lyp/cc-pvdz"
CURVES = ("2", "6", "16", "44")  # water-methanol, methanol-methylamine, peptide-water, ethene-pentane


def rivals(options):
    """The other architectures, trained on the default model's frames."""
    frames = cache(lambda: evaluation.with_lifted_labels([*ours(), *theirs(options.public)]))

    def train(name, network, recipe, level):
        return cached(name, lambda **run: trainer.train(frames(), network, recipe, [level], name=name, **run))

    paper = replace(RECIPES["bsie-gnn"], epochs=options.epochs)
    physical = replace(RECIPES["deep-dft"], epochs=40, curriculum=False, set_size=2, upsample=0.08)
    return {
        "BSIE-GNN architecture": {
            basis: train(f"bsie-gnn-{basis}", BsieGnn(), paper, f"b3lyp/{basis}")
            for basis in ("cc-pvdz", "sto-3g", "none")
        },
        "Deep-DFT architecture": {"cc-pvdz": train("deep-dft-cc-pvdz", DeepDft(), physical, LEVEL)},
    }


def table_2(models, gdb, dimers, hydrocarbons):
    rows = []
    for name, by_basis in models.items():
        for basis, method in by_basis.items():
            level = LEVEL if basis == "none" else f"b3lyp/{basis}"
            sets = score(method, gdb, level), score(method, dimers, level), score(method, dimers, level, True)
            rows.append([name, basis, *map(mae, (*sets, score(method, hydrocarbons, level)))])
    table(["Method", "From", f"GDB-like ({len(gdb)})", "S66 totals", "S66 interactions", "Hydrocarbons"], rows)


def figure_2(models, frames):
    figure, sides = panels(2, 2)
    for column, (basis, ladder) in enumerate((("cc-pvdz", "dtq"), ("sto-3g", "sdt"))):
        errors = {
            name: score(models[name][basis], frames, f"b3lyp/{basis}").errors * KCAL
            for name in ("zetalift", "Published BSIE-GNN")
        }
        sides[column].hist(list(errors.values()), 25, histtype="step", label=list(errors))
        sides[column].set(title=f"from {basis}")
        sides[column].legend()
        sides[column + 2].hist(score(f"feller-{ladder}", frames).errors * KCAL, 25)
        sides[column + 2].set(title=f"Feller, {ladder.upper()}", xlabel="error of the total energy (kcal/mol)")
    figure.savefig(PICTURES / "bsie-figure2.png")


def figure_3(methods, dense):
    figure, sides = panels(2, 2)
    for axes, number in zip(sides, CURVES, strict=True):
        frames = [frame for frame in dense if frame.info["complex"] == number]
        for name, method in {"cc-pVDZ": "uncorrected", "cc-pV5Z": "cc-pv5z", **methods}.items():
            found = evaluation.interactions(estimates(method, frames, LEVEL))
            curve = sorted((float(frame.info["scale"]), values.mean() * KCAL) for frame, values in found.items())
            axes.plot(
                *np.transpose([point for point in curve if point[0] >= 0.88]),
                "k:" if name == "cc-pV5Z" else "-",
                label=name,
            )
        axes.set(
            title=frames[0].info["name"], xlabel="separation / equilibrium", ylabel="interaction energy (kcal/mol)"
        )
    sides[0].legend()
    figure.savefig(PICTURES / "bsie-figure3.png")


def figure_4(methods, dimers, options):
    single = published(options.public, "B3LYP/GDB_delta_D5")
    methods = {"one network, no complexes": replace(single, members=single.members[:1]), **methods, "gCP": "gcp"}
    points = {}
    for name, method in methods.items():
        found = score(method, dimers, interactions=True)
        points[name] = [[float(frame.info["scale"]) for frame in found.frames], (found.errors * KCAL).tolist()]
    if not (path := WORK / f"counterpoise-{options.counterpoise_atoms}.json").exists():
        found = score(
            "counterpoise", [f for f in dimers if len(f.molecule) <= options.counterpoise_atoms], interactions=True
        )
        path.write_text(
            json.dumps([[float(frame.info["scale"]) for frame in found.frames], (found.errors * KCAL).tolist()])
        )
    points[f"counterpoise (to {options.counterpoise_atoms} atoms)"] = json.loads(path.read_text())
    figure, sides = panels(len(points), width=2.9)
    for axes, (name, (scales, errors)) in zip(sides, points.items(), strict=True):
        axes.plot(scales, errors, ".")
        axes.axhspan(-0.5, 0.5, color="0.92", zorder=0)
        axes.set(title=f"{name}\nMAE {np.abs(errors).mean():.2f}", xlabel="separation / equilibrium", ylim=(-3, 3))
    sides[0].set(ylabel="interaction energy error (kcal/mol)")
    figure.savefig(PICTURES / "bsie-figure4.png")


def figure_5(methods, families):
    figure, sides = panels(2)
    for axes, (family, frames) in zip(sides, families.items(), strict=True):
        for name, method in methods.items():
            found = score(method, frames)
            carbons = [np.sum(frame.molecule.numbers == 6) for frame in found.frames]
            axes.errorbar(carbons, found.errors * KCAL, found.sigmas * KCAL, fmt="o", capsize=2, label=name)
        axes.axhspan(-0.5, 0.5, color="0.92", zorder=0)
        axes.set(title=family, xlabel="carbon atoms", ylabel="error (kcal/mol)")
    sides[0].legend()
    figure.savefig(PICTURES / "bsie-figure5.png")


def learning_and_calibration(default, test, dimers):
    """Short runs from scratch on growing shares of our labelled frames, and the shipped model's long one."""
    frames, points = [f for f in stored("labelled").values() if f.split == "train" and repeats(f, LAST_STAGE[2])], []
    frames = [frames[k] for k in np.random.default_rng(0).permutation(len(frames))]
    for size in (200, 600, 1800):
        job = frames[:size], Multipole(), Recipe(epochs=50), ["hf/cc-pvdz", LEVEL]
        points.append((size, cached(f"curve-{size}", lambda job=job, **run: trainer.train(*job, **run))))
    figure, (left, right) = panels(2)
    gdb = [frame for frame in test if frame.info["kind"] == "gdb" and 15 not in frame.molecule.numbers]
    for level in ("hf/cc-pvdz", LEVEL):
        errors = [mae(score(model, gdb, level)) for model in (*(model for _, model in points), default)]
        print(f"Learning curve, {level}:", np.round(errors, 3))
        (line,) = left.loglog([size for size, _ in points], errors[:-1], "o-", label=f"{level}, 50 epochs")
        left.plot(len(frames), errors[-1], "*", ms=12, color=line.get_color(), label="shipped")
    left.set(xlabel="training frames", ylabel="MAE, GDB-like test molecules (kcal/mol)")
    left.set_xticks([], minor=True)
    left.set_xticks(sizes := [*(size for size, _ in points), len(frames)], map(str, sizes))
    left.legend(fontsize="small")
    scores = {f"test frames, {level}": score(default, test, level) for level in ("hf/cc-pvdz", LEVEL)}
    draw_calibration(right, scores | {"S66 interactions": score(default, dimers, interactions=True)})
    figure.savefig(PICTURES / "learning-and-calibration.png")


def error_against_cost(methods, dimers):
    """The cost is that of one energy of the water-methanol dimer, on one thread."""

    def seconds(action):
        start = time.process_time()
        action()
        return time.process_time() - start

    example = next(frame for frame in dimers if frame.info["complex"] == "2" and frame.info["part"] == "AB")
    scf = {x: seconds(lambda x=x: scf_energy(example.molecule, parse_level(f"b3lyp/cc-pv{x}z"))) for x in "ddtq"}
    points = {f"cc-pV{x.upper()}Z": (cost, f"cc-pv{x}z") for x, cost in scf.items()}
    for name, method in {"+ gCP": "gcp", **{f"+ {name}": model for name, model in methods.items()}}.items():
        points[name] = (
            scf["d"] + min(seconds(lambda m=method: estimates(m, [example], LEVEL)) for _ in range(3)),
            method,
        )
    figure, (axes,) = panels(width=6.4)
    for name, (cost, method) in points.items():
        error = mae(score(method, dimers, interactions=True))
        axes.loglog(cost / scf["d"], error, "o", color="C3" if "zetalift" in name else "C0" if "+" in name else "0.3")
        axes.annotate(f"{name}  {error:.2f}", (cost / scf["d"], error), (7, -3), textcoords="offset points")
    axes.set(
        xlabel="time / time of B3LYP/cc-pVDZ",
        ylabel="MAE against cc-pV5Z (kcal/mol)",
        xlim=(0.8, 3 * scf["q"] / scf["d"]),
    )
    axes.set(title="Interaction energies of 16 unseen S66 complexes")
    figure.savefig(PICTURES / "error-against-cost.png")


def run(options):
    public, default, trained = options.public, load_model(), rivals(options)
    methods = {"Published BSIE-GNN": published(public), "zetalift": default}
    test, dimers = [frame for frame in ours() if frame.split == "test"], s66(public)
    families = {name: read_frames(public / "bsie-gnn" / f"{name.lower()}.xyz") for name in ("alkanes", "PAHs")}
    hydrocarbons = families["alkanes"][7:] + families["PAHs"]
    models = {
        "Feller, D T Q": {"cc-pvqz": "feller-dtq"},
        "Feller, S D T": {"cc-pvtz": "feller-sdt"},
        "Published BSIE-GNN": {
            "cc-pvdz": published(public),
            "sto-3g": published(public, "B3LYP/GDB_delta_S5", "b3lyp/sto-3g"),
        },
        **trained,
        "zetalift": {"cc-pvdz": default, "sto-3g": default, "none": load_model("surrogate")},
    }
    gdb = [f for f in test if f.info["kind"] == "gdb" and "b3lyp/sto-3g" in f.energies and 15 not in f.molecule.numbers]
    table_2(models, gdb, dimers, hydrocarbons)
    figure_2(models, dimers + hydrocarbons)
    figure_3(methods, s66(public, every_distance=True))
    figure_4(methods, dimers, options)
    figure_5(methods, families)
    learning_and_calibration(default, test, dimers)
    error_against_cost(methods, dimers)


if __name__ == "__main__":
    run(arguments(__doc__, epochs=400.0, counterpoise_atoms=13))
