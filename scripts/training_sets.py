"""The frames that the shipped models learn from."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from zetalift.data.files import read_frames

ROOT = Path(__file__).parent.parent
ROUGH = "rough", "rough2", "rough3"  # each is a method, and a file in data/
S66_VALIDATION = {"5", "20", "29", "38", "50", "60"}  # of the 50 training complexes


@cache
def stored(name):
    return {frame.info["id"]: frame for frame in read_frames(ROOT / "data" / f"{name}.xyz.gz")}


@cache
def merged(*names):
    """The frames of these files, each with the labels of them all."""
    frames = {}
    for key, frame in (item for name in names for item in stored(name).items()):
        first = frames.get(key, frame)
        frames[key] = replace(
            first, energies=first.energies | frame.energies, gradients=first.gradients | frame.gradients
        )
    return frames


def ours():
    """The labelled frames, with their rough labels too."""
    return [frame for key, frame in merged("labelled", *ROUGH).items() if key in stored("labelled")]


def others(*names):
    """The frames of these files that are not among the labelled."""
    return [frame for key, frame in merged(*names).items() if key not in stored("labelled")]


def theirs(public, alkane_repeats=3):
    """S66x100's training complexes and the alkanes to C7, in the bases that the model offers."""
    frames = [f for f in read_frames(public / "bsie-gnn" / "s66x100.xyz.gz") if f.split == "train"]
    for frame in frames:
        frame.info["split"] = "validation" if frame.info["complex"] in S66_VALIDATION else "train"
    alkanes = [f for f in read_frames(public / "bsie-gnn" / "alkanes.xyz") if np.sum(f.molecule.numbers == 6) <= 7]
    frames += [replace(frame, info=frame.info | {"split": "train"}) for frame in alkanes] * alkane_repeats
    return [replace(f, energies={k: e for k, e in f.energies.items() if "cc-pvqz" not in k}) for f in frames]


def repeats(frame, draws):
    """How often an epoch of a late stage draws a labelled frame, against once for a rough one."""
    size = len(frame.molecule)
    if frame.split != "train":
        return 1
    if "pick" in frame.info:
        return draws.get(frame.info["pick"], 0)
    if size >= 20 or (size >= 12 and "hf/cc-pv5z" in frame.energies):
        return 12
    return 4 if "b3lyp/cc-pvdz" in frame.energies else 2
