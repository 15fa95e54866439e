"""Deep-DFT on ANI-1's 16 smallest molecules: what each loss adds, held-out errors, and the paper's Figure 2."""

from dataclasses import replace

import numpy as np
from common import PICTURES, arguments, table

from zetalift.data.files import ANI_LEVEL, read_frames
from zetalift.data.frames import Frame
from zetalift.models import engine
from zetalift.models.deep_dft import DeepDft
from zetalift.plots import panels
from zetalift.training.recipes import RECIPES
from zetalift.training.trainer import train
from zetalift.units import EV

LEVEL, TARGET = "wb97x/none", ANI_LEVEL.split("/")[1]
FULL = replace(RECIPES["deep-dft"], batch_atoms=160, weight_decay=0.0, loss="squared")
STAGES = {
    "absolute energies alone": {"relative_weight": 0, "cosine_weight": 0, "penalty_weight": 0, "curriculum": False},
    "+ calibrated loss": {"cosine_weight": 0, "penalty_weight": 0, "curriculum": False},
    "+ cosine loss": {"penalty_weight": 0, "curriculum": False},
    "+ penalty loss": {"curriculum": False},
    "+ curriculum (the paper's recipe)": {},
}


def fit(frames, **changes):
    marked = [Frame(frame.molecule, frame.info | {"split": "train"}, frame.energies) for frame in frames]
    return train(marked, DeepDft(), replace(FULL, **changes), [LEVEL], TARGET)


def relative_errors(model, frames, everything):
    """RMSE and MAE in meV, of energies relative to each molecule's lowest conformation."""
    lowest = {frame.group: frame for frame in sorted(everything, key=lambda frame: -frame.energies[ANI_LEVEL])}
    both = [*frames, *lowest.values()]
    batches = engine.batches([frame.molecule for frame in both])
    predicted = [values.atomic.sum() for batch in batches for values in engine.evaluate(model, batch, LEVEL)]
    error = {frame: energy - frame.energies[ANI_LEVEL] for frame, energy in zip(both, predicted, strict=True)}
    errors = np.array([error[frame] - error[lowest[frame.group]] for frame in frames]) * EV * 1000
    return round(np.sqrt(np.mean(errors**2))), round(abs(errors).mean())


def run(options):
    frames = read_frames(*sorted((options.public / "ani").glob("*.h5")))
    aside = np.random.default_rng(0).random(len(frames)) < 0.05
    test = [frame for frame, out in zip(frames, aside, strict=True) if out]
    training = [frame for frame, out in zip(frames, aside, strict=True) if not out]
    header = ["RMSE (meV)", "MAE (meV)"]
    if "full" in options.parts:
        model = fit(training, epochs=options.epochs)
        table(["Held out", *header], [["conformations", *relative_errors(model, test, frames)]])
        epoch, loss, _ = np.array(model.provenance["curves"][0], dtype=float).T
        figure, sides = panels(2)
        early = epoch <= 0.1 * options.epochs
        for axes, part, title in zip(
            sides, (early, ~early), ("smallest molecules first", "all molecules"), strict=True
        ):
            axes.semilogy(epoch[part], loss[part], ".-")
            axes.set(xlabel="epoch", ylabel="training loss", title=title)
        figure.savefig(PICTURES / "deep-dft-figure2.png")
    if "molecules" in options.parts:
        unseen = {frame.group for frame in frames if frame.split != "train"}
        model = fit([frame for frame in training if frame.group not in unseen], epochs=options.short_epochs)
        errors = relative_errors(model, [frame for frame in test if frame.group in unseen], frames)
        table(["Held out", *header], [[f"molecules {', '.join(sorted(unseen))}", *errors]])
    if "losses" in options.parts:
        models = {name: fit(training, epochs=options.short_epochs, **changes) for name, changes in STAGES.items()}
        table(["Recipe", *header], [[name, *relative_errors(model, test, frames)] for name, model in models.items()])


OPTIONS = {"epochs": 4.0, "short_epochs": 0.4, "parts": "full,molecules,losses"}

if __name__ == "__main__":
    run(arguments(__doc__, **OPTIONS))
