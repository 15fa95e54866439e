"""The default model's errors on every test set, beside the published BSIE-GNN's, in kcal/mol."""

import csv
from collections import defaultdict
from itertools import pairwise

import numpy as np
from common import DATA, arguments, estimates, mae, published, s66, score, table
from scipy.stats import sem

from zetalift.correction import Corrector
from zetalift.data.files import read_frames
from zetalift.elements import formula
from zetalift.models import engine
from zetalift.models.model import load_model
from zetalift.training.evaluation import interactions, references
from zetalift.training.residuals import covered, residuals
from zetalift.units import BOHR, KCAL

LEVEL = "b3lyp/cc-pvdz"
HARD = {"transition", "reagent", "unseen", "adduct", "scan"}  # the kinds that were aimed at the model's weak spots


def coverage(errors, sigmas):
    return [len(errors), *(f"{np.mean(np.abs(errors) <= k * np.array(sigmas)):.0%}" for k in (1, 2))]


def force_errors(model, frame):
    """Each component's absolute error, per Angstrom."""
    best = min((k for k in frame.gradients if k.startswith("b3lyp/")), key=frame.energies.get)
    small, large = (
        frame.gradients[k]
        + (engine.evaluate(model, [frame.molecule], k, True)[0].gradient if k in model.columns else 0)
        for k in (LEVEL, best)
    )
    return abs(small - large).ravel() * KCAL / BOHR


def spurious_minima(model, frames):
    """How many curves have more minima than the reference's, counting those deeper than its grid noise."""

    def minima(curve, depth=0.03 / KCAL):
        count, extreme, falling = 0, curve[0], True
        for value in curve:
            if (value < extreme) == falling:
                extreme = value
            elif abs(value - extreme) > depth:
                count, extreme, falling = count + falling, value, not falling
        return count

    curves = defaultdict(list)
    for frame, members in sorted(
        interactions(estimates(model, frames, LEVEL)).items(), key=lambda x: float(x[0].info["scale"])
    ):
        curves[frame.group].append((members.mean(), frame.energies["b3lyp/cc-pv5z"]))
    return sum(minima(ours) > max(minima(true), 1) for ours, true in (np.transpose(c) for c in curves.values()))


def isomerisations(model, frames):
    """Errors and error bars of the energies between frames of one formula, each against the next."""
    differences = []
    for level in ("hf/cc-pvdz", LEVEL):
        truth, isomers = references(frames, f"{level.split('/')[0]}/cc-pv5z", model), defaultdict(list)
        for frame, members in estimates(model, list(truth), level).items():
            isomers[formula(frame.molecule.numbers), frame.molecule.charge].append(members - truth[frame])
        differences += [second - first for errors in isomers.values() for first, second in pairwise(errors)]
    return np.mean(differences, axis=1) * KCAL, np.std(differences, axis=1) * KCAL


def other_functionals(found):
    """A row for each, with B3LYP's error on the same frames and bases."""
    b3lyp = {(r.frame, r.level.split("/")[1]): r.error for r in found if r.level.startswith("b3lyp/")}
    for method in ("pbe0", "pbe", "r2scan"):
        own, cells = [r for r in found if r.level.startswith(f"{method}/")], []
        for bases in (("cc-pvdz", "def2-svp", "6-31g*-cart", "6-31g*-sph"), ("cc-pvtz", "def2-tzvp"), ("sto-3g",)):
            pairs = [(r.error, b3lyp[r.frame, basis]) for r in own if (basis := r.level.split("/")[1]) in bases]
            cells.append("{:.2f} ({:.2f})".format(*np.abs(pairs).mean(0) * KCAL))
        within = coverage([r.error for r in own], [r.sigma for r in own])[1:]
        yield [method, len({r.frame for r in own}), *cells, *within]


def gscdb_species(public, extra):
    """Those with a cc-pVDZ energy, whether it comes with them, from data/ or from `extra`."""
    frames = {frame.info["id"]: frame for frame in read_frames(public / "gscdb" / "molecules.xyz.gz", *extra)}
    for row in csv.DictReader((DATA / "gscdb-energies.csv").read_text().splitlines()):
        frames[row["id"]].energies.setdefault(row["level"], float(row["hartree"]))
    return {name: frame for name, frame in frames.items() if LEVEL in frame.energies}


def reactions(public, model, frames):
    """{subset: [(error, sigma, uncorrected error, def2-TZVP's error or NaN)]}, for the reactions that it covers."""
    results = dict(
        zip(frames, Corrector(LEVEL, model).each([frame.molecule for frame in frames.values()]), strict=True)
    )
    found = defaultdict(list)
    for row in csv.DictReader((public / "gscdb" / "reactions.csv").read_text().splitlines()):
        terms = [(float(term.split("*")[0]), term.split("*")[1]) for term in row["stoichiometry"].split()]
        if all(hasattr(results.get(name), "members") for _, name in terms):
            raw, plain = (
                sum(c * frames[name].energies.get(level, np.nan) for c, name in terms) * KCAL - float(row["b3lyp_kcal"])
                for level in (LEVEL, "b3lyp/def2-tzvp")
            )
            members = sum(c * results[name].members for c, name in terms) * KCAL
            found[row["subset"]].append((raw + members.mean(), members.std(), raw, plain))
    return found


def run(options):
    ours, theirs, public = load_model(options.model), published(options.public), options.public
    test = [frame for frame in read_frames(DATA / "labelled.xyz.gz") if frame.split == "test"]
    test = covered(ours, test)
    gdb = [frame for frame in test if frame.info["kind"] == "gdb"]
    rows = []
    for level, other in (
        (LEVEL, theirs),
        ("hf/cc-pvdz", published(public, "RHF/GDB_D5", "hf/cc-pvdz")),
        ("b3lyp/sto-3g", published(public, "B3LYP/GDB_delta_S5", "b3lyp/sto-3g")),
    ):
        own, paper = score(ours, gdb, level), score(other, gdb, level)
        exact = sum(f"{level.split('/')[0]}/cc-pv5z" in frame.energies for frame in own.frames)
        rows.append([f"GDB-like, {level} ({exact} with true cc-pV5Z)", len(own.frames), mae(own), "-"])
        print(f"GDB-like, {level}: standard error {sem(abs(own.errors)) * KCAL:.3f}")
        rows.append(
            [
                "... those that the published model covers",
                len(paper.frames),
                mae(score(ours, paper.frames, level)),
                mae(paper),
            ]
        )
    found = residuals(ours, test)
    forces = {frame: force_errors(ours, frame) for frame in test if LEVEL in frame.gradients}
    for name, frames in (("All", set(test)), ("Ordinary", {f for f in test if f.info["kind"] not in HARD})):
        for basis in ("def2-svp", "6-31g*", "cc-pvtz", "def2-tzvp"):
            errors = [abs(r.error) * KCAL for r in found if basis in r.level and r.frame in frames]
            rows.append([f"{name} kinds, all methods, {basis}", len(errors), float(np.mean(errors)), "-"])
        parts = [errors for frame, errors in forces.items() if frame in frames]
        rows.append([f"{name} kinds, force components per Angstrom", len(parts), np.concatenate(parts).mean(), "-"])
    pairs = [score(model, s66(public), interactions=True) for model in (ours, theirs)]
    rows.append(["S66 interaction energies", len(pairs[0].frames), *map(mae, pairs)])
    dense = s66(public, every_distance=True)
    rows.append(
        ["... curves with a spurious minimum", 16, *(spurious_minima(model, dense) for model in (ours, theirs))]
    )
    for name, frames in (
        ("Alkanes, C8 to C15", read_frames(public / "bsie-gnn" / "alkanes.xyz")[7:]),
        ("PAHs", read_frames(public / "bsie-gnn" / "pahs.xyz")),
    ):
        both = [score(model, frames) for model in (ours, theirs)]
        rows.append([name, len(frames), *map(mae, both)])
        print(name, "signed errors:", (both[0].errors * KCAL).round(2))
    table(["Test", "Frames", "zetalift", "Published BSIE-GNN"], rows)
    columns = ["Method", "Frames", "Double zeta", "Triple zeta", "STO-3G", "Within 1 sigma", "Within 2 sigma"]
    table(columns, list(other_functionals(found)))

    species = gscdb_species(public, [options.gscdb_labels] if options.gscdb_labels else [])
    own, paper = (reactions(public, model, species) for model in (ours, theirs))
    rows = []
    for subset, values in own.items():
        error, _, raw, plain = np.abs(values).mean(0).tolist()
        other = float(np.abs(paper[subset]).mean(0)[0]) if len(paper[subset]) == len(values) else "-"
        rows.append([subset, len(values), raw, "-" if np.isnan(plain) else plain, error, other])
    table(["Subset", "Reactions", "Uncorrected", "Plain def2-TZVP", "zetalift", "Published BSIE-GNN"], rows)

    kinds = defaultdict(list)
    for residual in found:
        kinds[residual.frame.info["kind"]].append(residual)
    rows = []
    for kind, own_residuals in sorted(kinds.items()):
        typical = float(np.mean([abs(r.error) * KCAL for r in own_residuals if r.level.endswith("/cc-pvdz")]))
        rows.append([kind, typical, *coverage([r.error for r in own_residuals], [r.sigma for r in own_residuals])])
    rows.append(["S66 interactions", mae(pairs[0]), *coverage(pairs[0].errors, pairs[0].sigmas)])
    for name, (errors, sigmas, *_) in (
        (
            "Isomers and conformers of ordinary kinds",
            isomerisations(ours, [f for f in test if f.info["kind"] not in HARD]),
        ),
        ("GSCDB reactions", np.concatenate(list(own.values())).T),
    ):
        rows.append([name, float(abs(errors).mean()), *coverage(errors, sigmas)])
    table(["Kind", "MAE, cc-pVDZ", "Energies", "Within 1 sigma", "Within 2 sigma"], rows)


if __name__ == "__main__":
    run(arguments(__doc__, model=None, gscdb_labels=None))
