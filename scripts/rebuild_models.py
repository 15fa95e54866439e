"""Rebuilds the shipped models from data/ and the BSIE-GNN authors' public data. Run it again to resume.

usage: python scripts/rebuild_models.py PUBLIC [default] [surrogate]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from zetalift.data.files import read_frames
from zetalift.data.frames import Frame
from zetalift.data.xtb import XTB_LEVEL, pretraining_frames
from zetalift.models.deep_dft import DeepDft
from zetalift.models.model import BUILT_IN, load_model
from zetalift.models.multipole import Multipole
from zetalift.training import trainer
from zetalift.training.evaluation import with_lifted_labels
from zetalift.training.recipes import RECIPES, Recipe

ROOT = Path(__file__).parent.parent
WORK = ROOT / "build" / "models"
TARGET, TOTAL = "b3lyp/cc-pv5z", "b3lyp/none"
S66_VALIDATION = {"5", "20", "29", "38", "50", "60"}  # of the 50 training complexes


def cached(name, build):
    """Each stage's model is kept, and an unfinished stage has its checkpoint."""
    path = WORK / f"{name}.safetensors"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        build(checkpoint=WORK / name, progress=lambda report: print(name, report, flush=True)).save(path)
    return load_model(path)


def ours():
    return read_frames(ROOT / "data" / "labelled.xyz.gz")


def geometries():
    return [*ours(), *read_frames(ROOT / "data" / "queue.xyz.gz")]


def theirs(public):
    """S66x100's training complexes and the alkanes to C7, in the bases that the model offers."""
    frames = [f for f in read_frames(public / "bsie-gnn" / "s66x100.xyz.gz") if f.split == "train"]
    for frame in frames:
        frame.info["split"] = "validation" if frame.info["complex"] in S66_VALIDATION else "train"
    alkanes = [f for f in read_frames(public / "bsie-gnn" / "alkanes.xyz") if np.sum(f.molecule.numbers == 6) <= 7]
    frames += [replace(frame, info=frame.info | {"split": "train"}) for frame in alkanes] * 3
    return [replace(f, energies={k: e for k, e in f.energies.items() if "cc-pvqz" not in k}) for f in frames]


def pretrained():
    return cached("pretrained", lambda **run: trainer.pretrain(geometries(), Multipole(), 22, **run))


def default(public):
    def build(**run):
        frames, recipe = [*ours(), *theirs(public)], Recipe(epochs=540, rate=0.002, weight_decay=0.01)
        levels = trainer.labelled_levels(frames, "cc-pv5z")
        return trainer.train(frames, Multipole(), recipe, levels, "cc-pv5z", "default", pretrained(), **run)

    model = cached("default", build)
    model.provenance["training_data"] = (
        f"data/labelled.xyz.gz ({len(ours())} frames); the 50 training complexes of S66x100 and the alkanes to C7, "
        "by Holm, Unzueta, Thompson and Martinez; pretrained on GFN2-xTB"
    )
    return model


def surrogate(_public):
    """A teacher learns to reach B3LYP/cc-pV5Z from Hartree-Fock and from GFN2-xTB, and labels every geometry."""
    neutral = [frame for frame in geometries() if frame.molecule.charge == 0 and frame.info["kind"] != "ion"]
    lifted = with_lifted_labels([frame for frame in neutral if frame.energies]) + [f for f in neutral if not f.energies]
    cheap = {frame.info["id"]: frame for frame in pretraining_frames(lifted)}
    frames = []
    for frame in (frame for frame in lifted if frame.info["id"] in cheap):
        sources = {
            TARGET: (frame, TARGET),
            "b3lyp/hf": (frame, "hf/cc-pv5z"),
            "b3lyp/xtb": (cheap[frame.info["id"]], XTB_LEVEL),
        }
        found = {name: (source, level) for name, (source, level) in sources.items() if level in source.gradients}
        energies = {name: source.energies[level] for name, (source, level) in found.items()}
        frames.append(
            Frame(
                frame.molecule, frame.info, energies, {name: s.gradients[level] for name, (s, level) in found.items()}
            )
        )

    direct = [frame for frame in frames if TARGET in frame.energies]
    teacher = cached(
        "teacher",
        lambda **run: trainer.train(
            direct, Multipole(), Recipe(epochs=90, rate=0.002), ["b3lyp/hf", "b3lyp/xtb"], start=pretrained(), **run
        ),
    )
    teacher = replace(teacher, levels={"b3lyp/xtb": TARGET})
    taught = with_lifted_labels([frame for frame in frames if frame.split == "train"], teacher)
    taught += direct  # twice, as their labels are the best
    taught = [Frame(f.molecule, f.info, {TARGET: f.energies[TARGET]}, {TARGET: f.gradients[TARGET]}) for f in taught]
    recipe = replace(RECIPES["deep-dft"], epochs=40, curriculum=False, weight_decay=0.005, force_weight=2)
    model = cached(
        "surrogate", lambda **run: trainer.train(taught, DeepDft(), recipe, [TOTAL], name="surrogate", **run)
    )
    model.groups = []  # it saw ion pairs only in passing, in stretched neutral molecules
    model.provenance["training_data"] = (
        f"{len(direct)} neutral B3LYP frames of data/labelled.xyz.gz, lifted by the default model; all other neutral "
        "geometries of data/ are model-labelled, from Hartree-Fock or GFN2-xTB"
    )
    return model


if __name__ == "__main__":
    for name in sys.argv[2:] or ("default", "surrogate"):
        {"default": default, "surrogate": surrogate}[name](Path(sys.argv[1])).save(BUILT_IN / f"{name}.safetensors")
