"""Every command's options. This imports nothing heavy, so that --help and mistakes are answered at once."""

import argparse
import os
from collections.abc import Callable
from typing import Any

from .. import __version__
from ..units import PER_HARTREE

Parser = argparse.ArgumentParser


def _positive(kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def positive_number(text: str) -> Any:
        if not 0 < (value := kind(text)) < 1e12:
            raise ValueError(text)
        return value

    return positive_number


def _unit(text: str) -> str:
    return next((unit for unit in PER_HARTREE if text.lower() in (unit.lower(), unit.lower().split("/")[0])), text)


def shard(text: str) -> tuple[int, int]:
    index, count = map(int, text.split("/"))
    if not 0 <= index <= count or not count:
        raise ValueError(text)
    return index % count, count


def atom_numbers(text: str) -> list[int]:
    """Indices from a list such as 1-3,7, which counts from 1."""
    bounds = [[int(end) for end in part.split("-")] for part in text.split(",")]
    if any(len(ends) > 2 or not 0 < ends[0] <= ends[-1] < 10**6 for ends in bounds):
        raise ValueError(text)
    return [atom - 1 for ends in bounds for atom in range(ends[0], ends[-1] + 1)]


def _output(text: str) -> str:
    """Found wrong now, and not after hours of work."""
    if os.path.isdir(text) or not os.access(os.path.dirname(text) or ".", os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write to {text}")
    return text


def _printing(command: Parser) -> None:
    style = command.add_mutually_exclusive_group()
    style.add_argument("--json", action="store_true", help="one JSON object a line, in Hartree")
    style.add_argument("--csv", action="store_true", help="comma-separated values")
    command.add_argument(
        "--unit", "--units", type=_unit, choices=PER_HARTREE, default="kcal/mol", help="for tables and CSV"
    )


def _molecules(command: Parser, level: str | None = None) -> None:
    if level:
        command.add_argument("--level", help=level)
    command.add_argument("--charge", type=int, help="for files that state none")
    command.add_argument("--model", help="a model file, or a built-in name")
    command.add_argument("--no-structure-check", action="store_true", help="skip the checks on bonding patterns")
    command.add_argument("--ignore-cell", action="store_true", help="treat a periodic box as a cluster")
    command.add_argument(
        "--gas-phase-correction", action="store_true", help="accept implicit solvent and point charges"
    )
    _printing(command)


def _workers(command: Parser, cluster: bool = False) -> None:
    command.add_argument("--workers", type=_positive(int), help="local processes (default: one for each core)")
    if cluster:
        command.add_argument("--scheduler", help="a Dask scheduler's address or file")
        command.add_argument("--shard", type=shard, metavar="I/N", help="take every Nth frame; I counts from 0 or 1")


_SCF_LEVEL = "method/basis, such as b3lyp-d3bj/def2-svp (default: b3lyp/cc-pvdz)"


def _energy_commands(add: Callable[..., Parser]) -> None:
    run = add("run", "run.run", "run a small-basis SCF in PySCF, and lift it")
    run.add_argument("files", nargs="*", metavar="FILE")
    run.add_argument("--smiles", action="append", default=[], help="a molecule in place of a file; may be repeated")
    run.add_argument("--gradient", action="store_true")
    run.add_argument("--optimize", action="store_true", help="minimise the lifted energy, to tight thresholds")
    run.add_argument("--frequencies", action="store_true", help="harmonic frequencies, enthalpy and free energy")
    run.add_argument("--max-steps", type=_positive(int), default=150, help="of an optimisation")
    run.add_argument("-o", "--output", type=_output, help="an XYZ file for the final geometries")
    _molecules(run, _SCF_LEVEL)
    _workers(run, cluster=True)

    correct = add("correct", "correct.correct", "the correction for structure files or finished outputs")
    correct.add_argument(
        "--integrals",
        choices=("fitted", "exact", "fitted-coulomb"),
        default="fitted",
        help="how the SCF for a structure file treats its integrals",
    )
    _molecules(correct, "method/basis; structure files need it, and outputs state their own")
    predict = add("predict", "correct.predict", "total energies from the surrogate, with no SCF")
    _molecules(predict)
    for command in (correct, predict):
        command.add_argument("files", nargs="+", metavar="FILE")
        command.add_argument("--gradient", action="store_true")
        _workers(command)

    explain = add("explain", "explain.explain", "the surrogate's charges and pair terms")
    explain.add_argument("files", nargs="+", metavar="FILE")
    explain.add_argument("--plot", "-o", type=_output, help="a picture of the pair curves, for the first structure")
    _molecules(explain)

    reaction = add("reaction", "reaction.reaction", "a reaction energy, or a ranking of conformers")
    reaction.add_argument("items", nargs="+", metavar="EQUATION|FILE", help='"a.out + 2 b.out -> c.out", or conformers')
    reaction.add_argument(
        "--temperature", type=_positive(float), help="kelvin, for Boltzmann weights (default: 298.15)"
    )
    reaction.add_argument("--optimize", action="store_true", help="optimise structure files first")
    reaction.add_argument("--frequencies", action="store_true", help="add enthalpies and free energies for them")
    reaction.add_argument("-o", "--output", type=_output, help="an XYZ file for the ranked conformers, lowest first")
    _molecules(reaction, f"for structure files, {_SCF_LEVEL}")
    _workers(reaction)

    conformers = add("conformers", "conformers.conformers", "low-energy structures of a molecule or a complex")
    conformers.add_argument("smiles", metavar="SMILES", help="with its stereochemistry; A.B is a complex")
    conformers.add_argument("--count", "-n", type=_positive(int), default=10, help="the most to keep (default: 10)")
    conformers.add_argument("--seed", type=int, default=0)
    conformers.add_argument("-o", "--output", type=_output, required=True, help="an XYZ file, for `zetalift reaction`")
    _workers(conformers)

    scan = add("scan", "scan.scan", "raw, counterpoise and lifted interaction curves of a complex")
    scan.add_argument("file", metavar="FILE")
    scan.add_argument("--fragment", type=atom_numbers, help="the atoms to move, as 4-6,9 (default: the last molecule)")
    scan.add_argument("--fragment-charge", type=int, help="default: read from its structure")
    scan.add_argument("--scales", type=_positive(float), nargs="+", help="of the closest contact (default: 0.9 to 2)")
    scan.add_argument("--no-counterpoise", action="store_true", help="leave out the costliest curve")
    scan.add_argument("--plot", "-o", type=_output, help="the picture (default: the file's name with -scan.png)")
    _molecules(scan, _SCF_LEVEL)

    extrapolate = add("extrapolate", "extrapolate.extrapolate", "Feller's three-point extrapolation")
    extrapolate.add_argument(
        "items",
        nargs="+",
        metavar="ENERGY|FILE",
        help="three energies in Hartree, smallest basis first; three outputs; or labelled frames",
    )
    extrapolate.add_argument("--first", type=int, choices=(1, 2, 3, 4), default=2, help="the first cardinal number")
    extrapolate.add_argument("--to", type=float, default=5, help="the cardinal number to reach; inf is the limit")
    _printing(extrapolate)


def _model_commands(add: Callable[..., Parser]) -> None:
    models = add("models", "models.models", "what each model covers, and its measured errors")
    models.add_argument("names", nargs="*", metavar="MODEL", help="default: the built-in ones")
    models.add_argument("--model", action="append", default=[], help=argparse.SUPPRESS)
    models.add_argument("--json", action="store_true")

    keras = add("import-keras", "models.import_keras", "the BSIE-GNN authors' weights as a model file")
    keras.add_argument("folder", metavar="FOLDER")
    keras.add_argument("--level", required=True, help="what they correct; b3lyp/none for a total-energy set")
    keras.add_argument("-o", "--output", type=_output, required=True)

    sample = add("sample", "data.sample", "geometries to label, from SMILES or from a pool")
    sample.add_argument(
        "inputs", nargs="*", metavar="SMILES|FILE", help="a file has one SMILES a line, or a pool of structures"
    )
    sample.add_argument("--smiles", action="append", default=[], help=argparse.SUPPRESS)
    sample.add_argument("--snapshots", type=int, default=10, help="for each molecule, beside its optimised structure")
    sample.add_argument("--temperature", type=_positive(float), default=1000, help="kelvin")
    sample.add_argument("--interval", type=_positive(float), default=100, help="fs between snapshots")
    sample.add_argument("--engine", default="gfn2-xtb", help="or a PySCF level")
    sample.add_argument(
        "--scan", type=_positive(float), nargs="*", metavar="SCALE", help="add each complex's separation scan"
    )
    sample.add_argument(
        "--select", type=_positive(int), metavar="N", help="keep the N frames that --model is least sure of"
    )
    sample.add_argument("--model")
    sample.add_argument("--level", help="for --select (default: the model's first, or b3lyp/cc-pvdz)")
    sample.add_argument("--seed", type=int, default=0)
    _workers(sample)

    label = add("label", "data.label", "energies and forces with PySCF; run it again to resume")
    label.add_argument("files", nargs="+", metavar="FILE")
    label.add_argument("--level", "--levels", nargs="+", action="extend", required=True, dest="levels")
    label.add_argument("--charge", type=int, help="for files that state none")
    label.add_argument("--estimate", action="store_true", help="print the cost and stop")
    _workers(label, cluster=True)

    train = add("train", "train.train", "train a model, from scratch or from another; run it again to resume")
    train.add_argument("files", nargs="+", metavar="FILE", help="extended XYZ, or ANI's HDF5")
    train.add_argument(
        "--level",
        "--levels",
        nargs="+",
        action="extend",
        dest="levels",
        help="default: all in the data; METHOD/none learns total energies",
    )
    train.add_argument("--target", help="the basis to reach (default: cc-pv5z if the data have it, or else their best)")
    train.add_argument("--architecture", choices=("multipole", "bsie-gnn", "deep-dft"))
    train.add_argument("--from", "--model", dest="start", metavar="MODEL", help="fine-tune this model, such as default")
    train.add_argument(
        "--pretrain", type=_positive(float), metavar="EPOCHS", help="first learn GFN2-xTB on every geometry"
    )
    train.add_argument("--lift-with", metavar="MODEL", help="fill in missing target labels with this correction model")
    train.add_argument("--epochs", type=_positive(float))
    train.add_argument("--members", type=_positive(int), help="networks in an ensemble")
    train.add_argument("--seed", type=int)
    train.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="any setting of the recipe or network"
    )
    for command in (sample, label, train):
        command.add_argument("-o", "--output", type=_output, required=True)

    evaluate = add("evaluate", "evaluate.evaluate", "score models and baselines on labelled files")
    evaluate.add_argument("files", nargs="+", metavar="FILE")
    evaluate.add_argument("--model", nargs="+", action="extend", dest="models", help="default: default")
    evaluate.add_argument(
        "--baseline",
        nargs="+",
        action="extend",
        dest="baselines",
        help="uncorrected (the default), gcp, counterpoise, feller-dtq, feller-sdt, or a basis",
    )
    evaluate.add_argument("--level", nargs="+", action="extend", dest="levels", help="default: all that are labelled")
    evaluate.add_argument("--split", choices=("all", "train", "validation", "test"), default="all")
    evaluate.add_argument("--plot", "-o", type=_output, help="a picture of the errors and their calibration")
    _printing(evaluate)


def parser() -> Parser:
    top = Parser(prog="zetalift", description="cc-pV5Z energies, forces and frequencies at a small basis's cost.")
    top.add_argument("--version", action="version", version=f"zetalift {__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, handler: str, summary: str) -> Parser:
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.set_defaults(handler=handler, usage_error=command.error)
        return command

    _energy_commands(add)
    _model_commands(add)
    return top
