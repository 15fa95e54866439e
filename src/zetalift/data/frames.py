"""A labelled frame, and the split that it belongs to."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..elements import formula
from ..errors import UnsupportedInput
from ..molecule import Floats, Molecule

SPLITS = ("train", "validation", "test")


@dataclass(eq=False)
class Frame:
    """Labels are keyed by the level's name, and are in Hartree and bohr. A frame may have any subset of them."""

    molecule: Molecule
    info: dict[str, str] = field(default_factory=dict)
    energies: dict[str, float] = field(default_factory=dict)
    gradients: dict[str, Floats] = field(default_factory=dict)
    properties: Floats | None = None  # [atom, property], further per-atom targets, of which the first is the charge

    @property
    def group(self) -> str:
        """The molecule's identity. With none stated, all isomers count as one, which keeps a split safe."""
        return self.info.get("group") or self.info.get("smiles") or formula(self.molecule.numbers)

    @property
    def split(self) -> str:
        return self.info.get("split") or split_of(self.group)


def split_of(group: str) -> str:
    """Fixed for good by a hash, so that a molecule never changes sides as the data grow."""
    place = int.from_bytes(hashlib.sha256(group.encode()).digest()[:8], "big") % 100
    return "test" if place < 7 else "validation" if place < 13 else "train"


def by_split(frames: Iterable[Frame]) -> dict[str, list[Frame]]:
    parts: dict[str, list[Frame]] = {name: [] for name in SPLITS}
    sides: dict[str, str] = {}
    for frame in frames:
        if (split := frame.split) not in parts:
            raise UnsupportedInput("data", f"split={split} is not one of {', '.join(SPLITS)}")
        if sides.setdefault(frame.group, split) != split:
            raise UnsupportedInput(
                "data", f"the molecule {frame.group} is on both sides of the split: {sides[frame.group]} and {split}"
            )
        parts[split].append(frame)
    return parts
