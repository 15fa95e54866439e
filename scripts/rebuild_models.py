"""Rebuilds the shipped models from data/ and the BSIE-GNN authors' public data. Run it again to resume.

usage: python scripts/rebuild_models.py PUBLIC [default] [surrogate]
"""

import sys
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from training_sets import ROOT, ROUGH, others, ours, repeats, stored, theirs
from weight_edits import anchored, halved, widened, with_thin_levels, without_drift

from zetalift.data.frames import Frame
from zetalift.data.xtb import XTB_LEVEL, pretraining_frames
from zetalift.models.deep_dft import DeepDft
from zetalift.models.model import BUILT_IN, load_model
from zetalift.models.multipole import Multipole
from zetalift.training import gpu, loop, trainer
from zetalift.training.calibration import calibrated_sigma
from zetalift.training.evaluation import with_lifted_labels
from zetalift.training.memory import keep_freed_memory
from zetalift.training.recipes import RECIPES, Recipe

WORK = ROOT / "build" / "models"
TARGET, TOTAL = "b3lyp/cc-pv5z", "b3lyp/none"
NETWORK = Multipole(channels=48, scalars=192)
STAGES = [  # with the rough labels too
    Recipe(epochs=80, batch_atoms=288, rate=0.002, weight_decay=0.005),
    Recipe(epochs=170, batch_atoms=512, rate=0.002, weight_decay=0.01),
    Recipe(epochs=150, batch_atoms=640, rate=0.002, weight_decay=0.008),
    Recipe(epochs=60, batch_atoms=640, rate=0.002, weight_decay=0.01),
    Recipe(epochs=300, batch_atoms=1024, rate=0.0011, weight_decay=0.02, force_weight=5),
    Recipe(epochs=130, batch_atoms=1024, rate=0.0007, weight_decay=0.02, force_weight=5),
    Recipe(epochs=60, batch_atoms=1500, rate=0.0005, weight_decay=0.02, force_weight=5),
]
LATE_STAGES = [  # epochs, learning rate, and how often an epoch draws a frame with each `pick`; others are left out
    (34, 0.0004, {}),
    (10, 0.0004, {"moves": 12}),
    (26, 0.0004, {"moves": 6}),
    (5, 0.00015, {"moves": 4, "error-bar": 14}),
    (30, 0.0004, {"moves": 4, "error-bar": 6}),
    (17, 0.00025, {"moves": 4, "error-bar": 7}),
    (9, 0.00025, {"moves": 4, "error-bar": 5, "rare": 10}),
    (19, 0.00025, {"moves": 3, "error-bar": 7, "rare": 5}),
    (11, 0.0002, {"moves": 3, "error-bar": 7, "rare": 4, "far": 14}),
    (8, 0.0002, {"moves": 3, "error-bar": 7, "rare": 4, "far": 5, "odd": 12}),
    (4, 0.00012, {"moves": 3, "error-bar": 7, "rare": 4, "far": 4, "odd": 8, "direct": 20}),
    (5, 0.0004, {"moves": 3, "error-bar": 5, "rare": 4, "far": 4, "odd": 6, "direct": 18}),
    (3, 0.00018, {"moves": 3, "error-bar": 4, "rare": 4, "far": 4, "odd": 6, "direct": 15}),
]
LATE_RECIPE = Recipe(batches_per_step=12, force_weight=5, upsample=0.04)
WIDE_NETWORK = Multipole(channels=64, scalars=256)
WIDE_DRAWS = {"moves": 3, "error-bar": 3, "rare": 3, "far": 3, "odd": 3, "direct": 6}
GPU_STAGES = [(100, 0.002), (140, 0.0014)]  # epochs and learning rate: 17 minutes of an H100, or days of a CPU
GPU_RECIPE = replace(LATE_RECIPE, batch_atoms=8192, batches_per_step=1)
LAST_STAGE = 4, 0.0002, WIDE_DRAWS | {"direct2": 20}
TEACHER_EPOCHS = 25
SURROGATE_STAGES = [(40, 128), (36, 256)]  # epochs, and atoms a batch
LADDER = {TARGET: TARGET, "b3lyp/rough": "rough/lean-5z", "b3lyp/xtb": XTB_LEVEL}
# Not offered: carbanions and the ion pairs do badly on validation molecules; the rest have too few to judge by.
WEAK_GROUPS = {
    "amide anion",
    "carbanion",
    "halogen oxyanion",
    "halonium",
    "hypervalent anion",
    "phosphide",
    "small anion with an oxidising cation",
    "thiocarbenium",
}


def cached(name, build):
    """Each stage's model is kept, and an unfinished stage has its checkpoint."""
    path = WORK / f"{name}.safetensors"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        build(checkpoint=WORK / name, progress=lambda report: print(name, report, flush=True)).save(path)
    return load_model(path)


def pretrained():
    geometries = [*ours(), *others("queue")]
    return cached("pretrained", lambda **run: trainer.pretrain(geometries, NETWORK, 10, **run))


def correction(name, frames, recipe, start, network=NETWORK, fit=loop.fit):
    """`start` gives the model to begin from."""
    levels = trainer.labelled_levels(frames, "cc-pv5z")
    rough = [level for level in levels if level.split("/")[0] in ROUGH]
    job = frames, network, recipe, [level for level in levels if level not in rough], "cc-pv5z", "default"
    return cached(name, lambda **run: trainer.train(*job, start(), teaching=rough, loop=fit, **run))


def default(public):
    """First the labels alone; then the rough labels too, more weight on forces, rare frames and a wider network."""
    labels = [*stored("labelled").values(), *theirs(public)]
    stage = partial(correction, "labels", labels, Recipe(epochs=540, rate=0.002, weight_decay=0.01), pretrained)
    everything = [*ours(), *(f for f in ours() if f.split == "train"), *others(*ROUGH), *theirs(public, 30)]
    for k, recipe in enumerate(STAGES):
        stage = partial(correction, f"stage{k}", everything, replace(recipe, upsample=0.04, seed=k), stage)
    stage, rest = partial(anchored, stage), [*theirs(public, 30), *others(*ROUGH)]
    numbers = count(len(STAGES))

    def late(start, recipe, epochs, rate, draws, *how):
        weighted = [*(f for f in ours() for _ in range(repeats(f, draws))), *rest]
        recipe = replace(recipe, epochs=epochs, rate=rate, seed=(k := next(numbers)))
        return partial(correction, f"stage{k}", weighted, recipe, start, *how)

    for settings in LATE_STAGES:
        stage = late(stage, LATE_RECIPE, *settings)
    stage = partial(widened, stage, WIDE_NETWORK)
    for settings in GPU_STAGES:
        stage = late(stage, GPU_RECIPE, *settings, WIDE_DRAWS, WIDE_NETWORK, gpu.fit)
    model = with_thin_levels(without_drift(halved(late(stage, LATE_RECIPE, *LAST_STAGE, WIDE_NETWORK)()), public))
    model.sigma = calibrated_sigma(model, [frame for frame in ours() if frame.split == "validation"], model.sigma)
    model.groups = sorted(set(model.groups) - WEAK_GROUPS)
    for part in model.errors:  # as the last steps change them
        model.errors[part] = trainer.measured_errors(model, [frame for frame in ours() if frame.split == part])
    used = sum(repeats(frame, LAST_STAGE[2] | {"levels": 1}) > 0 for frame in ours())
    model.provenance["training_data"] = (
        f"data/: {used} labelled frames, and {len(others(*ROUGH))} with rough labels alone; the 50 training "
        "complexes of S66x100 and the alkanes to C7, by Holm, Unzueta, Thompson and Martinez; pretrained on GFN2-xTB"
    )
    return model


def ladders():
    """Each neutral geometry with xTB's charges, and with whichever steps towards the target it has, as one method."""
    frames = [*with_lifted_labels(ours()), *others("queue", "rough")]
    for frame in (frame for frame in frames if frame.molecule.charge == 0 and frame.info["kind"] != "ion"):
        for cheap in pretraining_frames([frame]):
            energies, gradients = frame.energies | cheap.energies, frame.gradients | cheap.gradients
            steps = {name: level for name, level in LADDER.items() if level in gradients}
            labels = ({name: own[level] for name, level in steps.items()} for own in (energies, gradients))
            yield Frame(frame.molecule, frame.info, *labels, cheap.properties[:, :1])


def surrogate(_public):
    """A teacher learns to reach B3LYP/cc-pV5Z from the rough method and from GFN2-xTB, and labels every geometry."""
    frames = list(ladders())
    direct = [frame for frame in frames if TARGET in frame.energies]
    lessons = [replace(frame, properties=None) for frame in frames + direct * 4]
    job = lessons, NETWORK, Recipe(epochs=TEACHER_EPOCHS, batch_atoms=256, rate=0.002), ["b3lyp/rough", "b3lyp/xtb"]
    teacher = cached("teacher", lambda **run: trainer.train(*job, start=pretrained(), **run))
    taught = with_lifted_labels([f for f in frames if f.split == "train" and TARGET not in f.energies], teacher)
    taught = [
        replace(f, energies={TARGET: f.energies[TARGET]}, gradients={TARGET: f.gradients[TARGET]})
        for f in taught + direct
    ]
    recipe, model = replace(RECIPES["deep-dft"], curriculum=False, weight_decay=0.005, force_weight=2), None
    for k, (epochs, atoms) in enumerate(SURROGATE_STAGES):
        job = taught, DeepDft(), replace(recipe, epochs=epochs, batch_atoms=atoms), [TOTAL]
        model = cached(f"surrogate{k}", partial(trainer.train, *job, name="surrogate", start=model))
    model.groups = []  # it saw ion pairs only in passing, in stretched neutral molecules
    model.provenance["training_data"] = (
        f"{len(direct)} neutral B3LYP frames of data/labelled.xyz.gz, lifted by the default model; all other neutral "
        "geometries of data/ are model-labelled, from the rough method or GFN2-xTB; charges from GFN2-xTB"
    )
    return model


if __name__ == "__main__":
    keep_freed_memory()
    for name in sys.argv[2:] or ("default", "surrogate"):
        {"default": default, "surrogate": surrogate}[name](Path(sys.argv[1])).save(BUILT_IN / f"{name}.safetensors")
