"""Lewis structures from geometry alone: where the charges of a closed-shell molecule can sit.

Each free valence is a vertex, and so is each half of a lone pair; the two halves start matched to each other. A
maximum matching then places the multiple bonds, hypervalent ones included. A vertex left over is a charged site, and
the vertices that could be left over in its place are its resonance forms.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..elements import VALENCE
from ..molecule import Molecule
from .bonds import angle, clusters, ratios
from .matching import augment

_MOST_PAIRS = {7: 1, 8: 1, 15: 1, 16: 2, 34: 2, 17: 3, 35: 3}
_MOST_BROKEN = 8  # more open valences than this on carbon and hydrogen are no transition state
_LOST_HYDROGEN = "bare atom", "carbanion"  # groups that more often mean a faulty structure, and so keep their name
_ION_PAIR_GAP = 3.2  # Angstrom between the nearest atoms
_ONIUM = {7: "ammonium", 8: "oxonium", 15: "phosphonium", 16: "sulfonium"}
_CONJUGATED_ONIUM = {7: "iminium", 8: "oxocarbenium", 15: "phosphonium", 16: "thiocarbenium"}
_OXYANION = {1: "hydroxide", 7: "nitrate or N-oxide anion", 8: "peroxide", 15: "phosphate", 16: "sulfonate"}
_LONE = {1: "hydride", 9: "fluoride", 17: "chloride", 35: "bromide"}
# Cations that take back part of an electron from these anions. Geometry alone tells little of how much.
_OXIDISED_BY = {
    "fluoride": {"carbocation", "oxocarbenium", "thiocarbenium", "iminium", "sulfonium"},
    "hydroxide": {"carbocation", "oxocarbenium", "thiocarbenium", "iminium"},
    "chloride": {"carbocation", "oxocarbenium", "thiocarbenium"},
}


class Site(NamedTuple):
    """A place that must carry a charge, with the group that it is for each possible sign, likelier first."""

    atom: int
    groups: dict[int, str]
    forms: set[int]  # the vertices that the charge is spread over


class Reading(NamedTuple):
    sites: list[Site]
    stretched: set[int]  # atoms that a long, partial bond joins


class Lewis:
    def __init__(self, molecule: Molecule, neighbours: list[dict[int, float]]) -> None:
        self.molecule, self.neighbours, self.z = molecule, neighbours, molecule.numbers.tolist()
        self.atom: list[int] = []  # of each vertex
        self.donated: list[bool] = []  # whether it comes from a lone pair, so that leaving it free makes a cation
        self.mate: list[int] = []
        self.links: list[list[int]] = []
        self.vertices: dict[int, list[int]] = {}
        for atom, bonded in enumerate(neighbours):
            if need := VALENCE[self.z[atom]] - len(bonded):
                for _ in range(need if need > 0 else -need % 2):
                    self._add(atom, need < 0)
        for atom in {near for open_ in self.vertices for near in (open_, *neighbours[open_])}:
            self._add_lone_pairs(atom)
        for atom, own in self.vertices.items():
            others = [v for near in neighbours[atom] for v in self.vertices.get(near, ())]
            for vertex in own:
                self.links[vertex] += others
        for vertex in sorted(self._free(), key=lambda v: self.z[self.atom[v]] != 6):
            if self.mate[vertex] < 0:
                augment(self.links, self.mate, vertex)

    def _add(self, atom: int, donated: bool) -> int:
        self.vertices.setdefault(atom, []).append(len(self.atom))
        self.atom.append(atom)
        self.donated.append(donated)
        self.mate.append(-1)
        self.links.append([])
        return len(self.atom) - 1

    def _add_lone_pairs(self, atom: int) -> None:
        z, degree = self.z[atom], len(self.neighbours[atom])
        used = (max(degree - VALENCE[z], 0) + 1) // 2
        for _ in range(0 if VALENCE[z] == 1 and degree < 2 else _MOST_PAIRS.get(z, 0) - used):
            a, b = self._add(atom, True), self._add(atom, True)
            self.mate[a], self.mate[b] = b, a
            self.links[a].append(b)
            self.links[b].append(a)

    def _free(self) -> list[int]:
        return [vertex for vertex, mate in enumerate(self.mate) if mate < 0]

    def _anion(self, atom: int, forms: set[int]) -> str:
        z, bonded = self.z[atom], list(self.neighbours[atom])
        if not bonded:
            return _LONE.get(z, "bare atom")
        beside = self.z[bonded[0]]
        if z == 6:
            return "carbanion" if len(bonded) > 1 else "cyanide" if beside == 7 else "acetylide"
        if z == 8 and beside == 6:
            oxygens = sum(self.z[form] == 8 and form in self.neighbours[bonded[0]] for form in forms)
            return "carboxylate" if oxygens > 1 else "alkoxide" if len(forms) == 1 else "enolate or phenolate"
        if z == 8 and beside == 15 and len(self.neighbours[bonded[0]]) < 3:
            return "two-coordinate phosphorus oxyanion"
        if z == 8:
            return _OXYANION.get(beside, "halogen oxyanion")
        if z == 7:
            alone = len(forms) == 1 and all(self.z[near] in (1, 6) for near in bonded)
            return "amide anion" if alone else "delocalised nitrogen anion"
        return {16: "thiolate", 15: "phosphide"}.get(z, "other anion")

    def _is_ate_centre(self, atom: int) -> bool:
        """A bond too many makes a cation, unless two bonds lie opposite, as in PF6- or thiol-disulfide exchange."""
        ends = combinations(self.neighbours[atom], 2)
        return self.z[atom] > 10 and any(angle(self.molecule, a, atom, b) > 155 for a, b in ends)

    def _site(self, vertex: int, forms: set[int]) -> Site:
        def degree(atom: int) -> int:
            return len(self.neighbours[atom])

        plain = sorted(
            {self.atom[v] for v in forms if not self.donated[v]}, key=lambda a: (degree(a), self.z[a] != 8, a)
        )
        donors = sorted({self.atom[v] for v in forms if self.donated[v]}, key=lambda a: (-degree(a), self.z[a], a))
        if self.z[atom := self.atom[vertex]] == 1:
            nearest = np.sort(ratios(self.molecule, np.array([atom]), np.arange(len(self.z))))[1:2]
            return Site(atom, {1: "bridging proton" if (nearest < 1.6).any() else "bare proton", -1: "hydride"}, forms)
        bases = [atom for atom in plain if self.z[atom] != 6 or degree(atom) == 1]
        anion = self._anion((bases or plain)[0], set(plain)) if plain else None
        cation = "carbocation" if plain and not bases else None
        if donors:
            cation = (_CONJUGATED_ONIUM if plain else _ONIUM).get(self.z[donors[0]], "halonium")
        if donors and not bases and self.z[donors[0]] in (7, 8):
            anion = None
        cation_first = not bases or (degree(bases[0]) > 1 and bool(donors) and degree(donors[0]) > 2)
        if not plain and self._is_ate_centre(donors[0]):
            atom, anion, cation_first = donors[0], "hypervalent anion", False
        groups = {-1: anion, 1: cation}
        signs = (1, -1) if cation_first else (-1, 1)
        return Site(atom, {sign: name for sign in signs if (name := groups[sign])}, forms)

    def _faces(self, atom: int, other: int) -> bool:
        """False for a carbon with a clear gap among its bonds that points elsewhere, as where a hydrogen is missing."""
        if self.z[atom] != 6 or len(self.neighbours[atom]) < 2:
            return True
        arms = self.molecule.positions[[other, *self.neighbours[atom]]] - self.molecule.positions[atom]
        arms /= np.linalg.norm(arms, axis=1, keepdims=True)
        size = np.linalg.norm(gap := -arms[1:].sum(0))
        return bool(size < 0.7 or gap @ arms[0] > (0.7 if len(arms) > 3 else 0.3) * size)

    def _partial_bonds(self, forms: dict[int, set[int]]) -> list[tuple[float, int, int, int, int]]:
        """Pairs of open valences that a stretched bond could join: ratio, their vertices, and the nearest atoms."""
        atoms = {vertex: {self.atom[v] for v in own if not self.donated[v]} for vertex, own in forms.items()}
        open_ = [vertex for vertex, own in atoms.items() if any(self.z[atom] in (1, 6) for atom in own)]
        if len(open_) > _MOST_BROKEN:
            return []
        found = []
        for u, v in combinations(atoms, 2) if len(atoms) <= 30 else ((u, v) for u in open_ for v in atoms if u != v):
            for a, b in ((a, b) for a in atoms[u] for b in atoms[v] if a != b and b not in self.neighbours[a]):
                ratio = float(ratios(self.molecule, np.array(a), np.array(b)))
                limit = 3.0 if 1 in (self.z[a], self.z[b]) else 2.4 if 6 in (self.z[a], self.z[b]) else 1.8
                shared = self.neighbours[a].keys() & self.neighbours[b].keys()
                across = all(angle(self.molecule, a, middle, b) < 102 for middle in shared)
                if ratio < limit and across and self._faces(a, b) and self._faces(b, a):
                    found.append((ratio, u, v, a, b))
        return sorted(found)

    def readings(self) -> Iterator[Reading]:
        """Ways to read the geometry: with every plausible partial bond, then with one fewer each time."""
        forms = {vertex: augment(self.links, self.mate, vertex) for vertex in self._free()}
        joined: list[tuple[int, int, int, int]] = []
        for _, u, v, a, b in self._partial_bonds(forms) if len(forms) > 1 else ():
            if not any({u, v} & set(bond[:2]) for bond in joined):
                joined.append((u, v, a, b))
        for count in range(len(joined), -1, -1):
            paired = {vertex for bond in joined[:count] for vertex in bond[:2]}
            sites = [self._site(vertex, own) for vertex, own in forms.items() if vertex not in paired]
            yield Reading(sites, {atom for bond in joined[:count] for atom in bond[2:]})


def _signs(sites: list[Site], charge: int) -> list[int]:
    signs = [next(iter(site.groups)) for site in sites]
    for k in sorted(range(len(sites)), key=lambda k: "carbocation" not in sites[k].groups.values()):
        if (sum(signs) - charge) * signs[k] > 1 and -signs[k] in sites[k].groups:
            signs[k] = -signs[k]
    return signs


def _stranded(molecule: Molecule, atoms: list[int], signs: list[int]) -> set[int]:
    """The atoms of each negative cluster, if there is a positive one too. DFT moves charge across any such gap."""
    if len(set(signs)) < 2:
        return set()
    charges = np.bincount(atoms, signs, len(molecule))
    parts = [(charges[part].sum(), part) for part in clusters(molecule, _ION_PAIR_GAP)]
    if not any(charge > 0 for charge, _ in parts):
        return set()
    return {atom for charge, part in parts if charge < 0 for atom in part}


def assign(molecule: Molecule, sites: list[Site]) -> list[tuple[int, str]] | None:
    """Each site's atom and group, with signs that sum to the molecule's charge; None if there are none such."""
    signs = _signs(sites, molecule.charge)
    if sum(signs) != molecule.charge:
        return None
    names = {site.groups[sign] for site, sign in zip(sites, signs, strict=True)}
    stranded = _stranded(molecule, [site.atom for site in sites], signs)
    groups, taken = [], {1: set[int](), -1: set[int]()}
    for site, sign in zip(sites, signs, strict=True):
        name = "doubly charged " * (not taken[sign].isdisjoint(site.forms)) + site.groups[sign]
        if not names.isdisjoint(_OXIDISED_BY.get(name, ())):
            name = "small anion with an oxidising cation"
        elif sign < 0 and site.atom in stranded and not name.endswith(_LOST_HYDROGEN):
            name = "anion out of contact with its cation"
        groups.append((site.atom, name))
        taken[sign] |= site.forms
    return groups
