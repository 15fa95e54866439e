"""What the benchmark scripts share."""

import argparse
from pathlib import Path

from zetalift.data.files import read_frames
from zetalift.levels import parse_level
from zetalift.models.keras import import_keras
from zetalift.models.model import load_model
from zetalift.training import evaluation
from zetalift.units import KCAL
from zetalift.workflows.scan import STANDARD_SCALES

ROOT = Path(__file__).parent.parent
DATA = ROOT / "data"
PICTURES = ROOT / "docs" / "pictures"


def arguments(description, **options):
    """Parse the path of the public data (see docs/training.md), and further options given as name=default."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("public", type=Path, help="a folder with bsie-gnn/, gscdb/, ani/ and large/")
    for name, default in options.items():
        parser.add_argument(f"--{name.replace('_', '-')}", default=default, type=type(default) if default else str)
    return parser.parse_args()


def table(header, rows):
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
    print(flush=True)


def published(public, name="B3LYP/GDB+S66_delta_D5", level="b3lyp/cc-pvdz"):
    """One of the BSIE-GNN authors' ensembles."""
    return import_keras(public / "bsie-gnn" / "weights" / name, parse_level(level))


def s66(public, split="test", every_distance=False):
    frames = [frame for frame in read_frames(public / "bsie-gnn" / "s66x100.xyz.gz") if frame.split == split]
    return [frame for frame in frames if every_distance or float(frame.info.get("scale", 1)) in STANDARD_SCALES]


def estimates(method, frames, level):
    """`method` is a model, or a baseline's name."""
    estimate = evaluation.baseline_estimates if isinstance(method, str) else evaluation.model_estimates
    return estimate(method, frames, parse_level(level))


def score(method, frames, level="b3lyp/cc-pvdz", interactions=False):
    truth = evaluation.references(frames, f"{level.split('/')[0]}/cc-pv5z", load_model())
    own = estimates(method, [frame for frame in frames if frame in truth], level)
    return (evaluation.interaction_scores if interactions else evaluation.total_scores)(own, truth)


def mae(scores):
    """In kcal/mol."""
    return float(abs(scores.errors).mean() * KCAL) if scores.frames else "-"
