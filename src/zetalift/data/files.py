"""Data sets on disk: extended XYZ, and ANI's HDF5. docs/formats.md describes them."""

import gzip
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..elements import SYMBOLS, atomic_number
from ..errors import UnsupportedInput, require
from ..levels import level_from_key, parse_level
from ..molecule import Molecule
from ..readers import extxyz
from ..readers.fields import attempt
from ..readers.record import molecule_of
from ..units import BOHR
from .frames import Frame

ANI_LEVEL = "wb97x/6-31g*-cart"
_HDF5 = (".h5", ".hdf5")
_LAYOUT_KEYS = ("Properties", "charge")


def _check_units(frame: Frame, where: str) -> None:
    expected = -0.52 * (frame.molecule.numbers**2.39).sum()  # an all-electron energy, to about 5%
    for level, energy in frame.energies.items():
        if not 0.3 < energy / expected < 1.5:
            raise UnsupportedInput(
                "units", f"{where}: the {level} energy is {energy:.6g}, where about {expected:.3g} Hartree is expected"
            )
    sizes = {level: np.abs(gradient).mean() for level, gradient in frame.gradients.items()}
    for level, size in sizes.items():
        leeway = 0.3 if level.endswith("/sto-3g") else 0.15  # a minimal basis pulls hard on a good multiple bond
        if not size < min(0.5, leeway + 8 * min(sizes.values())):
            raise UnsupportedInput("units", f"{where}: the {level} forces are not finite, or not in Hartree/Angstrom")


def _labelled(raw: extxyz.XyzFrame, charge: int | None) -> Frame:
    try:
        energies = {level_from_key(k[7:]).name: float(v) for k, v in raw.info.items() if k.startswith("energy_")}
    except ValueError as error:
        raise UnsupportedInput("data", f"an energy cannot be read ({error})") from None
    return Frame(
        molecule_of(raw.record, charge),
        {k: v for k, v in raw.info.items() if not k.startswith("energy_") and k not in _LAYOUT_KEYS},
        energies,
        {level_from_key(k[7:]).name: -v * BOHR for k, v in raw.arrays.items() if k.startswith("forces_")},
    )


def _from_xyz(path: str, charge: int | None) -> Iterator[Frame | UnsupportedInput]:
    for raw in extxyz.frames(path):
        yield raw if isinstance(raw, UnsupportedInput) else attempt(_labelled, raw, charge)


def _from_ani(path: str) -> Iterator[Frame]:
    with require("h5py", "hdf5").File(path) as file:
        molecules: list[Any] = []
        file.visititems(lambda name, item: molecules.append(item.parent) if name.endswith("/species") else None)
        for molecule in molecules:
            numbers = np.array([atomic_number(symbol.decode()) for symbol in molecule["species"]])
            name = molecule.name.rpartition("/")[2]
            for k, (xyz, energy) in enumerate(zip(molecule["coordinates"][()], molecule["energies"][()], strict=True)):
                info = {"id": f"{name}-{k}", "group": name}
                yield Frame(Molecule(numbers, xyz.astype(float) / BOHR), info, {ANI_LEVEL: float(energy)})


def is_data_set(path: str) -> bool:
    """Whether the name is that of a format that can hold labels."""
    return path.lower().removesuffix(".gz").endswith(("xyz", *_HDF5))


def each_frame(path: str, charge: int | None = None) -> Iterator[Frame | UnsupportedInput]:
    """Every frame of a file, or its refusal. Labels in the wrong units raise, as they cast doubt on all the rest.

    `charge` serves a frame that states none.
    """
    frames = _from_ani(path) if path.lower().endswith(_HDF5) else _from_xyz(path, charge)
    for k, frame in enumerate(frames):
        if isinstance(frame, Frame):
            _check_units(frame, f"{path}, frame {k}")
        yield frame


def read_frames(*paths: str | os.PathLike[str]) -> list[Frame]:
    """Every frame of these files. The first bad one raises."""
    frames = []
    for path in map(str, paths):
        for k, frame in enumerate(each_frame(path)):
            if isinstance(frame, UnsupportedInput):
                raise UnsupportedInput(frame.code, f"{path}, frame {k}: {frame}")
            frame.molecule.traits.pop("periodic", None)  # a data set's labels are molecular, so a cell is only a box
            frames.append(frame)
    return frames


def _quoted(value: str) -> str:
    plain = value and all(character.isalnum() or character in "+-._" for character in value)
    return value if plain else '"' + " ".join(value.replace("\\", "\\\\").replace('"', '\\"').split()) + '"'


def frame_text(frame: Frame) -> str:
    """The frame as extended XYZ."""
    molecule = frame.molecule
    columns = "".join(f":forces_{parse_level(level).key}:R:3" for level in frame.gradients)
    head = [f"Properties=species:S:1:pos:R:3{columns}", f"charge={molecule.charge}"]
    head += [f"{key}={_quoted(value)}" for key, value in frame.info.items()]
    head += [f"energy_{parse_level(level).key}={energy:.8f}" for level, energy in frame.energies.items()]
    table = np.hstack([molecule.positions * BOHR, *(-gradient / BOHR for gradient in frame.gradients.values())])
    rows = [" ".join([SYMBOLS[z], *(f"{x:.6f}" for x in row)]) for z, row in zip(molecule.numbers, table, strict=True)]
    return "\n".join([str(len(molecule)), " ".join(head), *rows, ""])


def write_frames(path: str | os.PathLike[str], frames: Iterable[Frame]) -> None:
    """Replace the file, all at once. A name ending in .gz is compressed."""
    content, partial = "".join(map(frame_text, frames)).encode(), Path(f"{path}.partial")
    with open(partial, "wb") as file:
        file.write(gzip.compress(content, mtime=0) if os.fspath(path).endswith(".gz") else content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
