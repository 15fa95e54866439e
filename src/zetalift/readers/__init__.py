"""Readers for structure files and finished outputs."""

import os
from collections.abc import Iterator
from importlib import import_module

from ..errors import UnsupportedInput
from .record import Job, Record

__all__ = ["Job", "Record", "read"]

_MODULES = {
    "extxyz": ".xyz .extxyz .allxyz",
    "molfile": ".sdf .sd .mol .mdl",
    "mol2": ".mol2",
    "pdb": ".pdb .ent",
    "turbomole": ".coord .tmol",
    "gaussian_input": ".gjf .com .gjc .gau",
    "orca_input": ".inp",
}
_BY_SUFFIX = {suffix: module for module, suffixes in _MODULES.items() for suffix in suffixes.split()}


def read(path: str) -> Iterator[Record | UnsupportedInput]:
    """The structures of a file, one at a time. A bad frame or file is yielded as its refusal; nothing is raised."""
    path = os.fspath(path)
    suffix = os.path.splitext(path.lower().removesuffix(".gz"))[1]
    module = import_module(f".{_BY_SUFFIX.get(suffix, 'banners')}", __name__)
    found = False
    try:
        for item in module.read(path):
            found = True
            yield item
        if not found:
            raise UnsupportedInput("format", f"the file holds no structure in the {suffix} format")
    except UnsupportedInput as refusal:
        yield refusal
