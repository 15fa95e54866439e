"""Imports the BSIE-GNN authors' Keras weights."""

from pathlib import Path

import numpy as np

from ..elements import ROWS
from ..errors import UnsupportedInput, require
from ..levels import Level
from .bsie_gnn import BsieGnn
from .model import Model
from .network import Weights

_ELEMENTS = [1, 6, 7, 8, 9, 16, 17]  # the other rows of their tables are untrained
_OXYGEN = {"cc-pvdz": (-0.05, -0.02), "sto-3g": (-1.3, -0.9), "none": (-76.0, -74.0)}  # its constant, by basis


def _member(path: Path, network: BsieGnn) -> Weights:
    try:
        with require("h5py", "hdf5").File(path) as file:

            def tensor(layer: str, part: str) -> np.ndarray:
                return np.array(file[f"{layer}/{layer}/{part}:0"], dtype=float)

            names = network.initialise(np.random.default_rng(0)).keys() - {"element.state"}
            return {name: tensor(*name.split(".")) for name in names} | {
                "element.state": tensor("0_atom_embedding", "embeddings"),
                "head": np.vstack([tensor("O_dense", "kernel"), tensor("O_dense", "bias")]),
                "constants": tensor("AtomicConst_atom_embedding", "embeddings"),
            }
    except (OSError, KeyError) as error:
        raise UnsupportedInput("model", f"{path} is not a BSIE-GNN weight file ({error})") from error


def import_keras(folder: Path, level: Level) -> Model:
    """The ensemble in a folder of 0.hdf5, 1.hdf5 and so on. The files do not state their level."""
    paths = sorted(folder.glob("*.hdf5"), key=lambda path: (len(path.name), path.name))
    if not paths:
        raise UnsupportedInput("file", f"{folder} holds no .hdf5 weight files")
    network = BsieGnn()
    members = [_member(path, network) for path in paths]
    tables = [member.pop("constants") for member in members]
    if not all(np.array_equal(table, tables[0]) for table in tables):
        raise UnsupportedInput("model", f"{folder} mixes members of different weight sets")
    low, high = _OXYGEN.get(level.basis, (-np.inf, np.inf))
    stated = {"B3LYP": "b3lyp", "RHF": "hf"}.get(folder.resolve().parent.name, level.method)
    if not low < tables[0][8, 0] < high or stated != level.method:
        raise UnsupportedInput("level", f"the weights in {folder} were not trained for {level.name}")
    return Model(
        *("bsie-gnn-imported", network, members, np.pad(tables[0][1:], ((1, ROWS - len(tables[0])), (0, 0)))),
        *([level.name], {level.name: f"{level.method}/cc-pv5z"}, _ELEMENTS, []),
        provenance={"training_data": f"Holm, Unzueta, Thompson and Martinez, weight set {folder.resolve().name}"},
    )
