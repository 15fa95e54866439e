"""The table of basis sizes, against PySCF's basis library."""

import pytest

from zetalift.basis_sizes import function_count

BASES = "sto-3g 6-31g*-cart 6-31g*-sph cc-pvdz cc-pvtz cc-pvqz cc-pv5z def2-svp def2-tzvp def2-tzvpp"


@pytest.mark.parametrize("basis", BASES.split())
def test_counts_match_pyscf(basis):
    gto = pytest.importorskip("pyscf.gto")
    name, cartesian = basis.removesuffix("-cart").removesuffix("-sph"), basis.endswith("-cart")
    expected = [gto.M(atom=[(z, (0, 0, 0))], basis=name, spin=z % 2, cart=cartesian).nao for z in range(1, 19)]
    assert [function_count(basis, [z]) for z in range(1, 19)] == expected


def test_sums_and_unknowns():
    assert function_count("cc-pvdz", [8, 1, 1]) == 24
    assert function_count("cc-pvdz", [35, 1]) is None
    assert function_count("6-311g", [1, 1]) is None
