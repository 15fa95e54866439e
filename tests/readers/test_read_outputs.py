"""Finished outputs: NWChem's own, and excerpts of the other programs with one thing changed at a time."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from zetalift.checks.traits import check_traits
from zetalift.errors import UnsupportedInput
from zetalift.readers import read
from zetalift.units import BOHR

FIXTURES = Path(__file__).parent / "fixtures"
TEXTS = {path.name.partition("_")[0]: path.read_text() for path in FIXTURES.glob("*_water.*")}
TEXTS |= {path.name[:-7]: gzip.decompress(path.read_bytes()).decode() for path in FIXTURES.glob("*.gz")}
GAUSSIAN, ORCA, PSI4, QCHEM = (TEXTS[name] for name in ("gaussian", "orca", "psi4", "qchem"))
KEYWORD = "integral=ultrafine"  # stands in the Gaussian route, to be replaced
SEEDED = settings(derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def parse(tmp_path):
    """Read a text, with each old piece replaced by the new one after it."""

    def parse(text, *changes):
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new.ljust(len(old)) if old == KEYWORD else new)
        (tmp_path / "job.out").write_text(text)
        (item,) = read(str(tmp_path / "job.out"))
        return item

    return parse


def verdict(item):
    if isinstance(item, UnsupportedInput):
        return item.code
    try:
        check_traits(item.traits)
    except UnsupportedInput as refusal:
        return refusal.code
    return item.job.level.name


@pytest.mark.parametrize(
    ("name", "level", "printed", "total", "integrals"),
    [
        ("gaussian", "b3lyp/6-31g*-cart", -76.4092712345, -76.4092712345, "exact"),
        ("orca", "b3lyp5/def2-svp", -76.321, -76.321573874, "fitted-coulomb"),
        ("psi4", "b3lyp/cc-pvdz", -76.420928566198, -76.420928566198, "fitted"),
        ("qchem", "b3lyp/6-31g*-cart", -76.40927123, -76.40927123, "exact"),
    ],
)
def test_a_frequency_job_with_dispersion(parse, name, level, printed, total, integrals):
    record = parse(TEXTS[name])
    job = record.job
    assert (verdict(record), record.charge, record.numbers.tolist()) == (level, 0, [8, 1, 1])
    assert record.positions[1] * BOHR == pytest.approx([0, 0.757, -0.469], abs=1e-6)
    assert (job.scf_energy, job.level.dispersion, job.integrals) == (printed, "d3bj", integrals)
    assert (job.energy, job.dispersion_energy) == pytest.approx((total, -0.00057387), abs=1e-8)
    assert (job.temperature, job.enthalpy_term, job.free_energy_term) == pytest.approx(
        (298.15, 0.0254, 0.00399), abs=2e-6
    )


@pytest.mark.parametrize(
    ("name", "expected", "energy"),
    [
        ("b3lyp_d3bj", "b3lyp/cc-pvdz", -76.420928566198),
        ("b3lyp5_by_terms", "b3lyp5/sto-3g", -75.275209459064),
        ("hf_optfreq", "hf/sto-3g", -74.965901191707),
        ("hf_numerical_freq", "hf/sto-3g", -74.962946646705),  # the first SCF; the later ones are displaced
        ("mp2_then_hf", "hf/6-31g*-cart", -76.010525255124),
        ("pbe_fitted", "pbe/def2-svp", -76.271471167472),
        ("pbe0_cosmo", "solvent", -75.252171502175),
        ("point_charges", "point_charges", -74.965108729808),
        ("tddft", "excited_state", -74.962946647024),
        ("zora_smear", "relativistic", -74.797575328804),
        ("doublet", "open_shell", -74.655743978329),
    ],
)
def test_nwchem(name, expected, energy):
    (record,) = read(str(FIXTURES / f"nwchem_{name}.out.gz"))
    assert (verdict(record), record.job.energy, record.numbers.tolist()) == (expected, energy, [8, 1, 1])


def test_nwchem_details(parse):
    job = parse(TEXTS["nwchem_b3lyp_d3bj"]).job
    assert (job.level.dispersion, job.dispersion_energy, job.dispersion_in_scf) == ("d3bj", -0.000573874428, True)
    assert parse(TEXTS["nwchem_pbe_fitted"]).job.integrals == "fitted-coulomb"
    record = parse(TEXTS["nwchem_hf_optfreq"])
    assert np.linalg.norm(record.positions[0] - record.positions[1]) * BOHR == pytest.approx(0.9894, abs=1e-3)
    assert (record.job.enthalpy_term, record.job.free_energy_term) == pytest.approx((0.028142, 0.006637), abs=1e-6)


@pytest.mark.parametrize(
    ("keyword", "expected"),
    [
        ("mp2", "correlated"),
        ("CCSD(T)", "correlated"),
        ("td=(nstates=3)", "excited_state"),
        ("counterpoise=2", "ghost_atoms"),
        ("int=dkh", "relativistic"),
        ("oniom(hf:uff)", "layered"),
        ("field=x+10", "field"),
        ("iop(3/76=10000015)", "edited_method"),
        ("extrabasis", "edited_basis"),
        ("scrf = (smd)", "solvent"),
        ("charge", "point_charges"),
        ("scrf=check", "b3lyp/6-31g*-cart"),
        ("iop(6/7=3) pop=mk", "b3lyp/6-31g*-cart"),
    ],
)
def test_gaussian_keywords(parse, keyword, expected):
    assert verdict(parse(GAUSSIAN, KEYWORD, keyword)) == expected


SPIN = "-V/T= 2.0074\n <Sx>= 0.0000 <Sy>= 0.0000 <Sz>= 0.0000 <S**2>= {} S= 0.0000"
COUNTS = "19 basis functions,"
CHANGES = {
    "gaussian": [
        (("emp\n iricaldispersion=gd3bj", "scr\n f=(solvent=water)"), "solvent"),
        (("(6D, 7F)", "(5D, 7F)", COUNTS, "18 basis functions,"), "b3lyp/6-31g*-sph"),
        (("6-31G(d) (6D", "def2SVP (6D", COUNTS, "25 basis functions,"), "b3lyp/def2-svp-cart"),
        (("6-31G(d) (6D", "def2SVPP (5D", COUNTS, "18 basis functions,"), "b3lyp/def2-sv(p)"),
        ((" Standard basis: 6-31G(d) (6D, 7F)\n", ""), "b3lyp/6-31g*-cart"),
        (("Standard basis: 6-31G(d)", "General basis read from cards: "), "edited_basis"),
        ((COUNTS, "22 basis functions,"), "edited_basis"),
        (("74=-5,", "74=-5,76=1000001500,"), "edited_method"),
        (("RB3LYP", "RPBE1PBE"), "pbe0/6-31g*-cart"),
        (("RB3LYP", "RPBE-PBE"), "pbe/6-31g*-cart"),
        (("RB3LYP", "RB+HF-LYP"), "b3lyp/6-31g*-cart"),
        (("RB3LYP", "RB+HF-LYP", "b3lyp/6-31g(d) freq", "bhandhlyp/6-31g(d) "), "bhandhlyp/6-31g*-cart"),
        (("RB3LYP", "RCAM-B3LYP"), "cam-b3lyp/6-31g*-cart"),
        (("RB3LYP", "UB3LYP", "-V/T= 2.0074", SPIN.format("0.9000")), "broken_symmetry"),
        (("RB3LYP", "UB3LYP", "-V/T= 2.0074", SPIN.format("0.0000")), "b3lyp/6-31g*-cart"),
        (("Multiplicity = 1", "Multiplicity = 3"), "open_shell"),
        (("5 alpha electrons        5", "4 alpha electrons        4"), "ecp"),
        (("3          1           0", "3          1        1000"), "ghost_atoms"),
        ((" SCF Done", " >>>>>>>>>> Convergence criterion not met.\n SCF Done"), "unfinished"),
        ((" Temperature", " Optimization stopped.\n Temperature"), "unfinished"),
        (("2024.\n", "2024.\n Link1:  Proceeding to internal job step number  2.\n"), "unfinished"),
        (("0.117000", "0.127000"), "format"),
    ],
    "orca": [
        (("B3LYP", "B3LYP/G", "VWN-5", "VWN-3"), "b3lyp/def2-svp"),
        (("B3LYP", "B1LYP", "0.200000", "0.250000"), "b1lyp/def2-svp"),
        (("0.200000", "0.150000"), "edited_method"),
        (('%base "newgto"', "%method ScalHFX 0.2 end"), "edited_method"),
        (('%base "newgto"', '%basis NewGTO O "cc-pVDZ" end end'), "edited_basis"),
        (('%base "newgto"', '%basis NewAuxJGTO O "def2/J" end end'), "b3lyp5/def2-svp"),
        (('%base "newgto"', "%scf EField 0.0, 0.0, 0.01 end"), "field"),
        (('%base "newgto"', '%pointcharges "water.pc"'), "point_charges"),
        (("basis: def2-SVP", "basis: 6-31G*", "....   24", "....   18"), "b3lyp5/6-31g*-sph"),
        (("Freq", "gCP(DFT/SVP)"), "double_correction"),
        (("B3LYP D3BJ def2-SVP", "B97-3c"), "double_correction"),
        (("Freq", "ZORA"), "relativistic"),
        (("Freq", "Smear"), "smearing"),
        (("Freq", "RI-MP2"), "correlated"),
        (("Freq", "QM/XTB"), "layered"),
        (("2 H     1.0000", "2 H     0.0000"), "ghost_atoms"),
        (("\nSCF SETTINGS", "\nCPCM SOLVATION MODEL\nSCF SETTINGS"), "solvent"),
        (("Dispersion corr", "   ORCA TD-DFT/TDA CALCULATION\nDispersion corr"), "excited_state"),
        (("-76.321573874000", "-76.400000000000"), "edited_method"),
        (("SCF CONVERGED", "SCF NOT CONVERGED"), "unfinished"),
        (("THERMOCHEMISTRY", "The optimization did not converge\nTHERMOCHEMISTRY"), "unfinished"),
    ],
    "psi4": [
        (("B3LYP-D3BJ2B", "B3LYP5-D3BJ"), "b3lyp5/cc-pvdz"),
        (("0.2000  ", "0.3000  "), "edited_method"),
        (("CC-PVDZ", "6-31G(D)", ": 24", ": 19", "true", "false"), "b3lyp/6-31g*-cart"),
        (("Blend: CC-PVDZ", "Blend: CC-PVDZ + DEF2-SVP"), "edited_basis"),
        (("   H            0.000000000000    -", "Gh(H)           0.000000000000    -"), "ghost_atoms"),
        (("occupation disabled", "occupation enabled"), "smearing"),
        (("    VV10", "    PCM Polarization Energy =  -0.01\n    VV10"), "solvent"),
        (("*** tstop", "  Correlation Energy  =  -0.2 [Eh]\n*** tstop"), "correlated"),
        (("*** tstop", "  OPTKING 3.0: for geometry optimizations\n*** tstop"), "unfinished"),
        (
            ("and wave function converged.", "and/or wave function did not converge, but proceeding anyway."),
            "unfinished",
        ),
        (("==> Input File <==", "", "*** Psi4 exiting successfully.", ""), "b3lyp/cc-pvdz"),
    ],
    "qchem": [
        (("VWN1RPA", "VWN5", "= b3lyp", "= b3lyp5"), "b3lyp5/6-31g*-cart"),
        (("0.2000 Hartree", "0.1500 Hartree"), "edited_method"),
        (("jobtype freq", "purecart 1111", "19 basis", "18 basis"), "b3lyp/6-31g*-sph"),
        (("jobtype freq", "solvent_method smd"), "solvent"),
        (("jobtype freq", "solvent_method false"), "b3lyp/6-31g*-cart"),
        (("jobtype freq", "cis_n_roots 2"), "excited_state"),
        (("jobtype freq", "correlation rimp2"), "correlated"),
        (("jobtype freq", "jobtype bsse"), "ghost_atoms"),
        (("H 0 -0.757", "@H 0 -0.757"), "ghost_atoms"),
        (("$rem", "$multipole_field\nZ 0.01\n$end\n$rem"), "field"),
        (("$rem", "$external_charges\n0 0 4 1\n$end\n$rem"), "point_charges"),
        (("is 6-31G(d)", "is non-standard"), "edited_basis"),
        (("  Welcome to", "Running Job 1 of 2 water.in\n  Welcome to"), "unfinished"),
    ],
}


@pytest.mark.parametrize(
    ("name", "changes", "expected"), [(n, *case) for n, cases in CHANGES.items() for case in cases]
)
def test_one_change(parse, name, changes, expected):
    assert verdict(parse(TEXTS[name], *changes)) == expected


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("gaussian", KEYWORD, "scrf=(smd) mp2    "),
        ("orca", "Freq", "ZORA MP2"),
        ("psi4", "occupation disabled", "occupation enabled"),
        ("qchem", "jobtype freq", "solvent_method smd"),
    ],
)
def test_an_earlier_job_does_not_leak(parse, name, old, new):
    earlier = TEXTS[name].replace(old, new).replace("-76.", "-77.")
    record = parse(earlier + TEXTS[name])
    assert (record.traits, record.job) == ({}, parse(TEXTS[name]).job)


def test_a_generated_gaussian_step_inherits_the_solvent(parse):
    first = GAUSSIAN.replace(KEYWORD, "opt scrf=(smd)    ")
    assert verdict(parse(first + GAUSSIAN.replace(KEYWORD, "SCRF=Check GenChk "))) == "solvent"


def test_a_later_orca_job_has_its_own_basis_and_no_solvent(parse):
    head, _, body = ORCA.partition("****END OF INPUT****\n")
    head = head.replace("|  1>", "|  0> ! HF cc-pVDZ CPCM\n|  0> $new_job\n|  1>")
    first = body.replace("\nSCF SETTINGS", "\nCPCM SOLVATION MODEL\nSCF SETTINGS").partition("THERMO")[0]
    text = f"{head}****END OF INPUT****\n{first}$$$$  JOB NUMBER  2 $$$$\n{body}"
    assert verdict(parse(text, "\nYour calc", "\nYour calculation utilizes the basis: cc-pVDZ\nYour calc")) == (
        "b3lyp5/def2-svp"
    )


@pytest.mark.parametrize(
    ("text", "start", "end", "before", "after"),
    [
        (GAUSSIAN, "   Standard orient", " Temperature", " Numerically differentiating second derivatives.\n", ""),
        (QCHEM, "   Standard Nuclear", " Direct stationary", "", ""),
        (PSI4, "*** tstart", "  Total E_e", "", "  //  FiniteDifference Results  //\n"),
    ],
    ids=["gaussian", "qchem", "psi4"],
)
def test_displaced_geometries_are_passed_over(parse, text, start, end, before, after):
    displaced = text[text.index(start) : text.index(end)].replace("-76.4", "-76.3").replace("0.117", "0.127")
    record = parse(text, end, before + displaced + after + end)
    assert record.job == parse(text).job
    assert record.positions[0, 2] * BOHR == pytest.approx(0.117)


@SEEDED
@given(name=st.sampled_from(sorted(TEXTS)), share=st.floats(0, 1))
def test_a_cut_off_output_is_refused_or_whole(parse, name, share):
    text = TEXTS[name]
    item = parse(text[: int(len(text) * share)])
    if isinstance(item, UnsupportedInput):
        assert item.code in ("unfinished", "format", "file")
    else:
        assert item.job == parse(text).job


@SEEDED
@given(name=st.sampled_from(["gaussian", "orca", "psi4", "qchem"]), line=st.integers(0, 60), keep=st.integers(0, 40))
def test_a_damaged_line_never_raises(parse, name, line, keep):
    lines = TEXTS[name].splitlines()
    lines[line % len(lines)] = lines[line % len(lines)][:keep]
    verdict(parse("\n".join(lines)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hf_freq", "hf/sto-3g"),
        ("hf_numerical_freq", "hf/sto-3g"),
        ("b3lyp", "b3lyp/6-31g*-cart"),
        ("field", "field"),
        ("x2c", "relativistic"),
        ("mp2", "correlated"),
        ("tddft", "excited_state"),
    ],
)
def test_psi4(name, expected):
    (record,) = read(str(FIXTURES / f"psi4_{name}.out.gz"))
    assert verdict(record) == expected
    if "freq" in name:
        assert record.job.energy + record.job.free_energy_term == pytest.approx(-74.9548464, abs=1e-7)
