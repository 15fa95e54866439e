"""The pictures that the commands draw. Each goes straight to a file, and touches none of pyplot's global state."""

import os
from collections.abc import Mapping, Sequence
from math import erf
from typing import TYPE_CHECKING, Any

import numpy as np

from .elements import SYMBOLS
from .errors import require
from .units import BOHR, KCAL, PER_HARTREE

if TYPE_CHECKING:
    from .surrogate import Explanation
    from .training.evaluation import Scores
    from .workflows.scan import Point

Path = str | os.PathLike[str]


def panels(columns: int = 1, rows: int = 1, width: float = 4.8) -> tuple[Any, list[Any]]:
    figure = require("matplotlib.figure", "plot").Figure((width * columns, 3.7 * rows), dpi=110, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).ravel())


def _plain(text: str) -> str:
    return text.replace("$", r"\$").lstrip("_")


def plot_scan(points: Sequence["Point"], level: str, target: str, unit: str, path: Path) -> None:
    figure, (axes,) = panels(width=6)
    _, distance, raw, counterpoise, lifted, sigma = np.array(sorted(points), dtype=float).T
    factor = PER_HARTREE[unit]
    axes.plot(distance * BOHR, raw * factor, "o--", label=level)
    if not np.isnan(counterpoise).all():
        axes.plot(distance * BOHR, counterpoise * factor, "s:", label="with counterpoise")
    axes.errorbar(distance * BOHR, lifted * factor, sigma * factor, fmt="o-", capsize=3, label=f"lifted to {target}")
    axes.axhline(0, color="0.8", zorder=0)
    axes.set(xlabel="closest contact (Angstrom)", ylabel=f"interaction energy ({unit})")
    axes.legend()
    figure.savefig(path)


def plot_pairs(explanation: "Explanation", unit: str, path: Path, most: int = 12) -> None:
    """The curves of the pairs that matter most, with a dot where each pair is."""
    figure, (axes,) = panels(width=7)
    energies, factor = explanation.coulomb + explanation.bond + explanation.wall, PER_HARTREE[unit]
    grid = np.linspace(0.6, 4.5, 300)
    curves = explanation.curves(grid / BOHR) * factor
    for pair in np.argsort(-abs(energies))[:most]:
        name = "-".join(f"{SYMBOLS[explanation.numbers[atom]]}{atom + 1}" for atom in explanation.pairs[pair])
        (line,) = axes.plot(grid, curves[pair], label=name)
        axes.plot(explanation.distances[pair] * BOHR, energies[pair] * factor, "o", color=line.get_color())
    depth = max(-energies.min(initial=0) * factor, 1e-3 * factor)
    axes.set(xlabel="distance (Angstrom)", ylabel=f"pair energy ({unit})", ylim=(-1.3 * depth, 0.7 * depth))
    if len(energies):
        axes.legend(ncols=2, fontsize="small")
    figure.savefig(path)


def plot_losses(curves: Sequence[Sequence[Sequence[float | None]]], path: Path) -> None:
    figure, (left, right) = panels(2)
    for curve in curves:
        epoch, loss, validation = np.array(curve, dtype=float).T
        left.semilogy(epoch, loss)
        right.plot(epoch, validation)
    left.set(xlabel="epoch", ylabel="training loss")
    right.set(xlabel="epoch", ylabel="validation error / spread of the labels")
    figure.savefig(path)


def draw_calibration(axes: Any, scores: Mapping[str, "Scores"]) -> None:
    widths = np.linspace(0, 3, 61)
    axes.plot(widths, [erf(w / np.sqrt(2)) for w in widths], "k:", label="normal errors")
    for name, own in scores.items():
        if own.sigmas.any():
            axes.plot(widths, [np.mean(abs(own.errors) <= w * own.sigmas) for w in widths], label=_plain(name))
    axes.set(xlabel="error bars", ylabel="share of errors within")
    axes.legend(fontsize="small")


def plot_scores(scores: Mapping[str, "Scores"], path: Path) -> None:
    figure, (left, right) = panels(2)
    for name, own in scores.items():
        left.ecdf(np.maximum(abs(own.errors) * KCAL, 1e-3), label=_plain(name))
    left.set(xscale="log", xlabel="absolute error (kcal/mol)", ylabel="share of frames below")
    left.legend(fontsize="small")
    draw_calibration(right, scores)
    figure.savefig(path)
