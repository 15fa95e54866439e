"""Structure files, each holding the same water molecule unless the case needs another."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from zetalift.errors import UnsupportedInput
from zetalift.readers import Record, extxyz, files, read
from zetalift.units import BOHR

ATOMS = "O 0.0 0.0 0.0\nH 0.0 0.0 0.96\nH 0.96 0.0 0.0\n"
XYZ = f"3\nwater\n{ATOMS}"
MOL = """water
  program           3D

  3  2  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 O   0  0
    0.0000    0.0000    0.9600 H   0  0
    0.9600    0.0000    0.0000 H   0  0
  1  2  1  0
  1  3  1  0
M  END
"""
HYDROXYL = MOL.replace("  3  2  0", "  2  1  0").replace("    0.9600    0.0000    0.0000 H   0  0\n", "")
HYDROXYL = HYDROXYL.replace("  1  3  1  0\n", "")
V3000 = """


  0  0  0     0  0            999 V3000
M  V30 BEGIN CTAB
M  V30 COUNTS 3 2 0 0 0
M  V30 BEGIN ATOM
M  V30 5 O 0 0 0 0
M  V30 6 H 0 0 -
M  V30 0.96 0
M  V30 7 H 0.96 0 0 0
M  V30 END ATOM
M  V30 BEGIN BOND
M  V30 1 1 5 6
M  V30 2 1 5 7
M  V30 END BOND
M  V30 END CTAB
M  END
"""
MOL2 = """# a comment
@<TRIPOS>MOLECULE

4 2
SMALL
USER_CHARGES
@<TRIPOS>ATOM
1 O1 0.0 0.0 0.0 O.3 1 HOH -0.8
2 H1 0.0 0.0 0.96 H 1 HOH 0.4
3 H2 0.96 0.0 0.0 ho 1 HOH 0.4
4 LP 0.0 0.5 0.0 LP 1 HOH 0.0
"""
PDB = """HETATM    1  O   HOH A   1       0.000   0.000   0.000  1.00  0.00           O
HETATM    2  HG1 HOH A   1       0.000   0.000   0.960
HETATM    3 2H  AHOH A   1       0.960   0.000   0.000  0.60  0.00
HETATM    4 2H  BHOH A   1       0.000   0.960   0.000  0.40  0.00
"""
CELL = "CRYST1{0:9.3f}{0:9.3f}{0:9.3f}  90.00  90.00  90.00 P 1           1\n"
R = f"{0.96 / BOHR:.8f}"
COORD = f"$coord\n0 0 0 o\n0 0 {R} h f\n{R} 0 0 h\n$end\n"
GJF = "%mem=1GB\n# hf/sto-3g\n\nwater\n\n0 1\n"
PLAIN = {
    "a.xyz": XYZ,
    "a.sdf": f"{MOL}$$$$\n{V3000}$$$$\n",
    "a.mol2": MOL2,
    "a.pdb": PDB,
    "a.coord": COORD,
    "a.gjf": f"{GJF}O\nH 1 r\nH 1 r 2 a\n\nr=0.96\na=90.\n",
    "a.inp": f"! HF\n* xyz 0 1\n{ATOMS}*\n",
}


@pytest.fixture
def parse(tmp_path):
    def parse(name, text):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(data)
        return list(read(str(tmp_path / name)))

    return parse


def codes(items):
    return [getattr(item, "code", "ok") for item in items]


@pytest.mark.parametrize(
    ("name", "text", "charge"),
    [
        ("a.XYZ", "\ufeff" + XYZ.replace("\n", "\r\n").replace(" ", "\t") + "\r\n\r\n", None),
        ("a.xyz.gz", gzip.compress(XYZ.encode(), mtime=0), None),
        ("a.xyz", "3\n\n8 0 0 0 -0.8\nh1 0 0 9.6D-01 0.4\nH2 0.96 0 0 0.4", None),
        ("a.xyz", "3\n12\nO 0.0 0.0 0.0\nH 0.0 0.0 0.96\nH 0.96 0.0 0.0\nEND\n", None),
        ("a.xyz", XYZ.replace("0.96", "9.6*^-1") + "1670.0 3800.1 3900.2 10.0\nO\tO\n", None),
        ("a.xyz", XYZ.replace("water", "charge=-2="), -2),
        ("a.xyz", XYZ.replace("water", "E = -76.0, Charge = +2, mult = 1"), 2),
        ("a.xyz", XYZ.replace("water", "Charge: 2"), 2),
        ("a.xyz", XYZ.replace("water", "2 1"), 2),
        ("a.xyz", XYZ.replace("water", 'note="charge=2" Lattice="9 0 0 0 9 0 0 0 9" pbc="F F F" spin=0'), None),
        ("a.xyz", "3\nProperties=q:R:1:pos:R:3:Z:I:1 charge=0.0\n1 0 0 0 8\n1 0 0 .96 1\n1 .96 0 0 1\n", 0),
        ("a.mol", MOL, 0),
        ("a.mol", MOL.replace("M  END", "M  CHG  1   2   1\nM  END"), 1),
        ("a.mol", MOL.replace("0.9600 H   0  0", "0.9600 H   0  3"), 1),
        ("a.mol", V3000, 0),
        ("a.mol", V3000.replace("0.96 0 0 0", "0.96 0 0 0 CHG=-1"), -1),
        ("a.mol2", MOL2, 0),
        ("a.mol2", MOL2.replace("-0.8", "-1.8"), -1),
        ("a.mol2", MOL2.replace("-0.8", "-1.3"), None),
        ("a.mol2", MOL2.replace("USER_CHARGES", "NO_CHARGES"), None),
        ("a.mol2", MOL2 + "@<TRIPOS>UNITY_ATOM_ATTR\n1 1\ncharge 2\n", 2),
        ("a.pdb", CELL.format(1) + PDB + "END\n", None),
        ("a.pdb", PDB.replace("           O\n", "           O2-\n"), -2),
        ("coord", COORD, None),
        ("a.tmol", "$coord angs\n0 0 0 o\n0 0 .96 h\n.96 0 0 h\n$eht charge=2 unpaired=0\n$end\n", 2),
        ("a.gjf", GJF + ATOMS + "\n--Link1--\n# hf geom=allcheck\n\n", 0),
        ("a.gjf", PLAIN["a.gjf"], 0),
        ("a.com", f"{GJF}O1\nX 1 1.0\nH1,O1,r,2,a\nH2 O1 r 2 a H1 -d 0\nVariables:\nr 0.96\na 90\nConstants:\nd=90", 0),
        ("a.gjf", "# hf\n\n1 2\n\n2,1 2,1 0,1\nO(Fragment=1) -1 0 0 0 H\n1 0 0 0 .96 ! x\nH-H_-0.1 0 .96 0 0\n", 2),
        ("a.gjf", GJF.replace("3g", "3g units=bohr") + ATOMS.replace("0.96", R), 0),
        ("a.inp", "# * xyz 5 1\n! Bohrs\n*xyz -2 1\n" + ATOMS.replace("0.96", R).replace("O ", "O(1) ") + "*", -2),
        ("a.inp", "* int 0 1\nO 0 0 0 0 0 0\nH 1 0 0 .96 0 0\nH 1 2 0 .96 90 0\n*\n", 0),
        ("a.inp", "%paras r = 0.96 end\n* gzmt 0 1\nO\nH 1 {r}\nH 1 {r} 2 90\n*\n", 0),
    ],
)
def test_water(parse, name, text, charge):
    (record,) = parse(name, text)
    assert isinstance(record, Record), record
    assert (record.numbers.tolist(), record.charge, record.traits) == ([8, 1, 1], charge, {})
    distances = np.linalg.norm(record.positions - record.positions[[1, 2, 0]], axis=1) * BOHR
    assert distances == pytest.approx([0.96, 0.96 * 2**0.5, 0.96])


@pytest.mark.parametrize(
    ("name", "text", "trait"),
    [
        ("a.xyz", XYZ.replace("water", "multiplicity=3"), "open_shell"),
        ("a.xyz", XYZ.replace("water", "spin=2"), "open_shell"),
        ("a.xyz", XYZ.replace("water", 'Lattice="9 0 0 0 9 0 0 0 9"'), "periodic"),
        ("a.xyz", XYZ.replace("water", 'pbc="F F T"'), "periodic"),
        ("a.xyz", XYZ + "VEC1 9.0 0.0 0.0\n", "periodic"),
        ("a.xyz", XYZ.replace("O ", "@O "), "ghost_atoms"),
        ("a.mol", HYDROXYL.replace("M  END", "M  RAD  1   1   2\nM  END"), "open_shell"),
        ("a.pdb", CELL.format(20) + PDB, "periodic"),
        ("a.coord", COORD.replace("$end", "$periodic 3\n$end"), "periodic"),
        ("a.gjf", GJF.replace("0 1", "0 3") + ATOMS, "open_shell"),
        ("a.gjf", GJF + ATOMS.replace("O ", "O-Bq "), "ghost_atoms"),
        ("a.gjf", GJF + ATOMS + "Tv 9.0 0.0 0.0\n", "periodic"),
        ("a.inp", PLAIN["a.inp"].replace("O ", "O : "), "ghost_atoms"),
        ("a.inp", PLAIN["a.inp"].replace("O ", "Q 0.5 0 0 4\nO "), "point_charges"),
    ],
)
def test_traits(parse, name, text, trait):
    (record,) = parse(name, text)
    assert list(record.traits) == [trait]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.xyz", "", ["file"]),
        ("a.out", b"\x00\x01\x02", ["file"]),
        ("a.xyz.gz", XYZ, ["file"]),
        ("a.xyz.gz", gzip.compress(XYZ.encode(), mtime=0)[:-9], ["file"]),
        ("a.txt", "a shopping list", ["format"]),
        ("a.pdb", "a shopping list", ["format"]),
        ("a.xyz", ATOMS, ["format"]),
        ("a.xyz", "300000\n\n" + ATOMS, ["limit"]),
        ("a.xyz", "3\n" + "x" * 3_000_000, ["limit"]),
        ("a.allxyz", f"{XYZ}>\n{XYZ}\n\n{XYZ}", ["ok"] * 3),
        ("a.xyz", XYZ.replace("3", "4") + XYZ + XYZ.replace("3", "2") + XYZ, ["format", "ok", "format", "ok"]),
        ("a.xyz", XYZ.replace("O ", "Qq ") + XYZ.replace("0.96", "0,96") + XYZ, ["element", "format", "ok"]),
        ("a.xyz", XYZ.replace("O ", "O 8 ").replace("H ", "H 1 "), ["format"]),
        ("a.xyz", XYZ.replace("water", "charge=0.5"), ["format"]),
        ("a.xyz", XYZ.replace("0.96", "nan"), ["ok"]),
        ("a.sdf", f"{HYDROXYL}$$$$\n{MOL}> <name>\nx\n\n$$$$\n{MOL[:150]}", ["missing_hydrogens", "ok", "format"]),
        ("a.mol", HYDROXYL.replace("    0.0000    0.9600", "    0.9600    0.0000").replace("3D", "2D"), ["flat"]),
        ("a.mol", HYDROXYL.replace("M  END", "M  CHG  1   1  -1\nM  END"), ["ok"]),
        ("a.mol2", MOL2.replace("4 2", "5 2") + MOL2, ["format", "ok"]),
        ("a.pdb", f"MODEL 1\n{PDB}ENDMDL\nMODEL 2\n{PDB}ENDMDL\nMODEL 3\n{PDB}", ["ok", "ok", "format"]),
        ("a.coord", COORD.removesuffix("$end\n"), ["format"]),
        ("a.gjf", GJF + "O\nH 1 r\n", ["format"]),
        ("a.gjf", GJF + "O\nH 2 1.0\n", ["format"]),
        ("a.gjf", f"{GJF}{ATOMS}\n--link1--\n{GJF}{ATOMS}", ["ok", "ok"]),
        ("a.inp", "* xyz 0 1\n" + ATOMS, ["format"]),
        ("a.inp", "* xyzfile 0 1 absent.xyz\n", ["file"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_do_not_stop_a_file(parse, name, text, expected):
    assert codes(parse(name, text)) == expected


def test_missing_files_and_folders(tmp_path):
    assert codes([*read(str(tmp_path / "absent.xyz")), *read(str(tmp_path))]) == ["file", "file"]


def test_the_size_limit_counts_unpacked_text(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"x" * 5000))
    with pytest.raises(UnsupportedInput, match="over the limit"):
        files.whole_text(str(tmp_path / "a.gz"), 1000)


def test_an_orca_input_finds_its_xyz_file(parse):
    parse("water.xyz", XYZ)
    (record,) = parse("a.inp", "! HF\n* xyzfile 2 1 water.xyz\n")
    assert (record.numbers.tolist(), record.charge) == ([8, 1, 1], 2)


def test_a_z_matrix_keeps_its_handedness(parse):
    ase = pytest.importorskip("ase")
    (record,) = parse("a.gjf", GJF + "H\nO 1 0.97\nO 2 1.45 1 100.\nH 3 0.97 2 101. 1 -115.\n")
    atoms = ase.Atoms(record.numbers, record.positions)
    assert (atoms.get_angle(1, 2, 3), atoms.get_dihedral(0, 1, 2, 3)) == pytest.approx((101, 245))


@pytest.mark.parametrize("smiles", ["c1ccsc1", "c1cc[nH]c1", "C[N+](=O)[O-]", "[NH3+]CC([O-])=O", "CS(=O)(=O)[O-]"])
def test_what_rdkit_writes(parse, smiles):
    chem = pytest.importorskip("rdkit.Chem.AllChem")
    bare = chem.MolFromSmiles(smiles)
    mol = chem.AddHs(bare)
    chem.EmbedMolecule(mol, randomSeed=1)
    written = [("a.mol", chem.MolToMolBlock(mol, kekulize=kekulize)) for kekulize in (True, False)]
    for name, text in [*written, ("a.mol", chem.MolToV3KMolBlock(mol)), ("a.pdb", chem.MolToPDBBlock(mol))]:
        (record,) = parse(name, text)
        assert record.numbers.tolist() == [atom.GetAtomicNum() for atom in mol.GetAtoms()]
        assert record.positions * BOHR == pytest.approx(mol.GetConformer().GetPositions(), abs=1e-3)
        assert (record.charge or 0) == chem.GetFormalCharge(mol)
    assert codes(parse("a.mol", chem.MolToMolBlock(chem.RemoveHs(mol)))) == ["missing_hydrogens"]
    assert codes(parse("a.mol", chem.MolToMolBlock(bare))) == ["flat"]


def test_frames_gives_info_and_columns(tmp_path):
    path = tmp_path / "a.xyz"
    header = 'Properties=species:S:1:pos:R:3:f_6-31g*(d):R:3:tag:I:1 e_6-31g*(d)=-1.5 smiles="C(=O) O"'
    path.write_text(f"1\n{header}\nHe 0 0 1 4 5 6 7\n2\n\nHe 0 0 0\n")
    frame, refusal = extxyz.frames(str(path))
    assert (frame.info["e_6-31g*(d)"], frame.info["smiles"]) == ("-1.5", "C(=O) O")
    assert {name: array.tolist() for name, array in frame.arrays.items()} == {"f_6-31g*(d)": [[4, 5, 6]], "tag": [7]}
    assert frame.record.positions * BOHR == pytest.approx(np.array([[0, 0, 1]]))
    assert "declares 2 atoms" in str(refusal)


def test_reading_imports_no_chemistry_library(tmp_path):
    (tmp_path / "a.sdf").write_text(MOL)
    script = "import sys, zetalift.readers as r; assert next(r.read(sys.argv[1])).charge == 0; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.sdf"], text=True).split()
    assert not {"ase", "rdkit", "cclib", "pyscf", "zetalift.readers.pdb"} & set(modules)


@settings(derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    name=st.sampled_from(sorted(PLAIN)),
    at=st.floats(0, 1),
    lost=st.sampled_from([0, 1, 5, 10**6]),
    junk=st.text(" \n-.019eHx*$=(,", max_size=4),
)
def test_damage_never_raises(parse, name, at, lost, junk):
    text = PLAIN[name]
    cut = int(at * len(text))
    items = parse(name, text[:cut] + junk + text[cut + lost :])
    assert items
    assert all(isinstance(item, UnsupportedInput) or item.positions.shape == (len(item.numbers), 3) for item in items)
