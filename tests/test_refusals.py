import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import LEVEL, WATER, angstrom, built, labelled, moved

import zetalift
from zetalift.checks.matching import augment
from zetalift.checks.structure import charged_groups
from zetalift.correction import Corrector
from zetalift.data.relaxation import relax
from zetalift.levels import parse_level
from zetalift.molecule import Molecule
from zetalift.units import BOHR
from zetalift.workflows.scan import scan


def code(molecule, level=LEVEL, **options):
    try:
        zetalift.correct(molecule.numbers, molecule.positions, level, molecule.charge, **options)
    except zetalift.UnsupportedInput as refusal:
        return refusal.code
    return None


def without(molecule, atoms):
    return Molecule(np.delete(molecule.numbers, atoms), np.delete(molecule.positions, atoms, 0), molecule.charge)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("B3LYP/G/def2SVP", "b3lyp/def2-svp"),
        ("RHF/STO3G", "hf/sto-3g"),
        ("PBE1PBE-D3(BJ)/6-31G(d)-cart", "pbe0/6-31g*-cart"),
        ("b3lyp/Def2SVPP", "b3lyp/def2-sv(p)"),
        ("b3lyp/def2-SV(P)", "b3lyp/def2-sv(p)"),
    ],
)
def test_spellings(text, name):
    assert parse_level(text).name == name


@pytest.mark.parametrize(
    "level", ["b3lyp/6-31g*", "b3lyp/def2-sv(p)", "m06/cc-pvdz", "b3lyp", "hf/lean-5z", "mp2/cc-pvdz"]
)
def test_levels_outside_the_model(level):
    assert code(WATER, level) == "level"


def test_an_unknown_element_is_named_with_the_known_ones():
    with pytest.raises(ValueError, match=r"Br.*H, C, N, O, F, P, S, Cl"):
        zetalift.correct([1, 35], [[0, 0, 0], [0, 0, 2.7]], LEVEL)


@pytest.mark.parametrize(
    ("molecule", "expected"),
    [
        (moved(WATER, WATER.positions * np.nan), "not_finite"),
        (moved(WATER, WATER.positions[[0, 1, 1]]), "overlap"),
        (moved(WATER, WATER.positions * BOHR), "units"),
        (moved(WATER, WATER.positions / BOHR), "units"),
        (moved(built("c1ccccc1O"), built("c1ccccc1O").positions / 10), "units"),
        (Molecule(np.array([8, 1, 0]), WATER.positions), "ghost_atoms"),
        (Molecule(WATER.numbers, WATER.positions, 2), "charge"),
        (Molecule(built("CC(=O)[O-]").numbers, built("CC(=O)[O-]").positions, 1), "charge"),
        (without(built("CC"), [7]), "open_shell"),
        (without(built("CC(C)CO"), [5, 9]), "missing_hydrogens"),
        (angstrom([6, 1, 1, 1, 1], [[0, 0, 0], [1.1, 0, 0], [-1.1, 0, 0], [0, 1.1, 0], [0, -1.1, 0]]), "flat"),
        (angstrom([1], [[0, 0, 0]], -1), "charged_group"),
    ],
)
def test_each_cause_has_its_code(molecule, expected):
    assert code(molecule) == expected


@pytest.mark.parametrize("text", ["c1ccccc1", "CCO", "CC", "CC(=O)NC", "C1CCCCC1", "O", "c1ccncc1", "CC(C)(C)C"])
def test_stripped_hydrogens_are_noticed(text):
    molecule = built(text)
    assert code(without(molecule, np.flatnonzero(molecule.numbers == 1))) == "missing_hydrogens"


@pytest.mark.parametrize(
    "text",
    "c1ccccc1 O=C=O Fc1c(F)c(F)c(F)c(F)c1F ClC(Cl)(Cl)Cl N#N [C-]#[O+] C[N+](=O)[O-] CN=[N+]=[N-] CS(C)(=O)=O "  # noqa: SIM905
    "c1ccc2cccc2cc1 OP(O)(O)=O [NH3+]CC(=O)[O-] C[N+](C)(C)[O-] C[N+]#[C-] O.O.O N.Cl".split(),
)
def test_real_chemistry_passes(text):
    assert code(built(text)) is None


@pytest.mark.parametrize("factor", [1.2, 1.5, 1.8, 2.1])
@pytest.mark.parametrize("text", ["CC", "CCl", "CO"])
def test_stretched_bonds_pass(text, factor):
    molecule = built(text)
    positions, near = (
        molecule.positions.copy(),
        np.linalg.norm(molecule.positions[:, None] - molecule.positions[:2], axis=2),
    )
    positions[near.argmin(1) == 1] += (factor - 1) * (positions[1] - positions[0])
    assert code(moved(molecule, positions)) is None


def test_every_labelled_transition_state_passes():
    frames = [frame for frame in labelled() if frame.info["kind"] == "stretched"]
    assert len(frames) > 50
    assert [frame.info["id"] for frame in frames if not isinstance(charged_groups(frame.molecule), list)] == []


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("[NH3+]CC(=O)[O-]", ["ammonium", "carboxylate"]),
        ("c1c[nH+]c[nH]1", ["iminium"]),
        ("c1cc[nH+]cn1", ["iminium"]),
        ("[O-]c1ccccc1", ["enolate or phenolate"]),
        ("CP(=O)([O-])[O-]", ["doubly charged phosphate", "phosphate"]),
        ("O=P[O-]", ["two-coordinate phosphorus oxyanion"]),
        ("C[N+](=O)[O-]", []),
    ],
)
def test_charged_groups_are_named(text, groups):
    assert sorted(name for _, name in charged_groups(built(text))) == groups


@pytest.mark.parametrize("text", ["O=S1(=O)C=CC1", "O=S1(=O)CS(=O)(=O)C1", "O=S(=O)(F)[N-]S(=O)(=O)F"])
def test_a_contact_across_a_ring_or_an_angle_is_no_bond(text):
    molecule, _ = relax(built(text))
    assert len(charged_groups(molecule)) == text.count("-")
    assert code(molecule) is None


@pytest.mark.parametrize(
    "molecule",
    [
        angstrom([15] + [9] * 6, [[0, 0, 0], *(1.63 * np.eye(3)), *(-1.63 * np.eye(3))], -1),
        angstrom([17] * 3, [[0, 0, 0], [0, 0, 2.33], [0, 0, -2.33]], -1),
    ],
)
def test_a_hypervalent_anion_is_refused_by_name(molecule):
    with pytest.raises(zetalift.UnsupportedInput, match=r"at (P|Cl)1: hypervalent anion"):
        zetalift.correct(molecule.numbers, molecule.positions, LEVEL, molecule.charge)


def ion_pair(text, gap=3.0):
    cation, anion = map(built, text.split("."))
    top, bottom = max(cation.positions, key=lambda r: r[2]), min(anion.positions, key=lambda r: r[2])
    positions = np.vstack([cation.positions, anion.positions - bottom + top + [0, 0, gap / BOHR]])
    return Molecule(np.concatenate([cation.numbers, anion.numbers]), positions)


@pytest.mark.parametrize("text", ["C[C+](C)C.[Cl-]", "FC[CH2+].[F-]", "C=[NH2+].[OH-]"])
def test_an_ion_pair_that_can_pass_an_electron_is_refused_by_name(text):
    molecule = ion_pair(text, 6)
    with pytest.raises(zetalift.UnsupportedInput, match="small anion with an oxidising cation"):
        zetalift.correct(molecule.numbers, molecule.positions, LEVEL)


@pytest.mark.parametrize("text", ["NC(N)=[NH2+].[Cl-]", "C[N+](C)(C)C.[F-]"])
def test_ordinary_salts_pass_while_in_contact(text):
    assert code(ion_pair(text)) is None
    apart = ion_pair(text, 4)
    with pytest.raises(zetalift.UnsupportedInput, match="out of contact with its cation"):
        zetalift.correct(apart.numbers, apart.positions, LEVEL)


def test_a_scan_that_would_part_a_salt_is_refused():
    with pytest.raises(zetalift.UnsupportedInput, match="out of contact"):
        next(scan(ion_pair("C[N+](C)(C)C.[F-]"), Corrector(LEVEL)))


def test_a_zwitterion_passes_far_from_another_molecule():
    assert code(ion_pair("[NH3+]CC(=O)[O-].O", 8)) is None


def test_the_structure_check_can_be_skipped_but_not_the_rest():
    assert code(without(built("CC(C)CO"), [5, 9]), structure_check=False) is None
    assert code(without(built("CC"), [7]), structure_check=False) == "open_shell"
    assert code(moved(WATER, WATER.positions[[0, 1, 1]]), structure_check=False) == "overlap"


def test_limits_are_refused_before_any_work():
    assert code(Molecule(np.ones(200_002, int), np.zeros((200_002, 3)))) == "limit"
    assert code(Molecule(np.ones(1000, int), np.zeros((1000, 3))), hessian=True) == "limit"
    assert code(Molecule(np.ones(100_000, int), np.zeros((100_000, 3)))) == "overlap"


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=22))
def test_matching_is_maximum(edges):
    graph = networkx.Graph([(a, b) for a, b in edges if a != b])
    graph.add_nodes_from(range(12))
    mate = [-1] * 12
    for vertex in range(12):
        if mate[vertex] < 0:
            augment([list(graph[v]) for v in range(12)], mate, vertex)
    assert all(
        other < 0 or (mate[other] == vertex and graph.has_edge(vertex, other)) for vertex, other in enumerate(mate)
    )
    assert sum(other >= 0 for other in mate) == 2 * len(networkx.max_weight_matching(graph))
