"""`zetalift evaluate`."""

from argparse import Namespace

from ..data.files import read_frames
from ..errors import UnsupportedInput
from ..levels import NO_BASIS, canonical_basis, parse_level
from ..models.model import load_model
from ..training import evaluation
from .tables import Column, Table

_COLUMNS = [
    Column("level", "level", 18),
    Column("energies", "energies", 11),
    Column("method", "method", 22),
    Column("count", "frames", format=".0f"),
    *(Column(f"{key}_hartree", title) for key, title in (("mae", "MAE"), ("rmse", "RMSE"), ("worst", "worst"))),
    Column("within_one_sigma", "in 1 sigma", format=".0%"),
    Column("within_two_sigma", "in 2 sigma", format=".0%"),
    Column("lean_references", "lean-5z", format="d"),
]


def evaluate(arguments: Namespace) -> int:
    frames = [frame for frame in read_frames(*arguments.files) if arguments.split in ("all", frame.split)]
    models = {name: load_model(name) for name in arguments.models or ["default"]}
    targets = {level: target for model in reversed(models.values()) for level, target in model.levels.items()}
    labelled = {level for frame in frames for level in frame.energies}
    levels = [parse_level(level).name for level in arguments.levels or ()]
    levels = levels or sorted(level for level in targets if level in labelled or level.endswith(f"/{NO_BASIS}"))
    table, plotted, bridged = Table(arguments, _COLUMNS), {}, False
    for level in map(parse_level, levels):
        target = targets.get(level.name, f"{level.method}/cc-pv5z")
        truth = evaluation.references(frames, target, load_model())
        scored = [frame for frame in frames if frame in truth]
        estimates = {
            name: evaluation.baseline_estimates(
                name if name in evaluation.BASELINES else canonical_basis(name), scored, level
            )
            for name in arguments.baselines or ["uncorrected"]
        }
        for name, model in models.items():
            if target in (model.levels.get(level.name), model.levels.get(f"{level.method}/{NO_BASIS}")):
                estimates[name] = evaluation.model_estimates(model, scored, level)
        for kind, score in (("total", evaluation.total_scores), ("interaction", evaluation.interaction_scores)):
            for name, own in estimates.items():
                if (scores := score(own, truth)).frames and (kind, name) != ("total", "counterpoise"):
                    row = {
                        f"{k}_hartree" if k in ("mae", "rmse", "worst") else k: v for k, v in scores.summary().items()
                    }
                    lean = sum(target not in frame.energies for frame in scores.frames)
                    table.write(
                        {
                            "level": level.name,
                            "target": target,
                            "energies": kind,
                            "method": name,
                            **row,
                            "lean_references": lean,
                        }
                    )
                    plotted[f"{name}, {level.name}, {kind}"], bridged = scores, bridged or lean > 0
    if not plotted:
        raise UnsupportedInput("data", "no frame has labels both at a level to score and at its target")
    table.note(
        *["lean-5z: frames whose reference is lean-5z plus the default model's remainder, not true cc-pV5Z."] * bridged
    )
    if arguments.plot:
        from ..plots import plot_scores

        plot_scores(dict(list(plotted.items())[:12]), arguments.plot)
    return 0
