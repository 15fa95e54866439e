"""`zetalift scan`."""

from argparse import Namespace
from pathlib import Path

from ..correction import Corrector
from ..errors import require
from ..levels import parse_level
from ..plots import plot_scan
from ..readers.record import molecule_of
from ..units import BOHR
from ..workflows import scan as curves
from ..workflows.run import DEFAULT_LEVEL
from ..workflows.species import single_entry
from .progress import Progress
from .rows import DIFFERENCES, common_settings
from .tables import Column, Table


def scan(arguments: Namespace) -> int:
    require("matplotlib", "plot")
    settings, entry = common_settings(arguments), single_entry(arguments.file)
    job = getattr(entry.record, "job", None)
    level = job.level if job and not arguments.level else parse_level(arguments.level or DEFAULT_LEVEL, cartesian=False)
    corrector, scales = (
        Corrector(level, settings["model"], settings["allow"]),
        arguments.scales or curves.STANDARD_SCALES,
    )
    columns = [Column("scale", "scale", format=".3f"), Column("distance_angstrom", "contact (A)", format=".3f")]
    table = Table(
        arguments, [*columns, DIFFERENCES[0], Column("counterpoise_hartree", "counterpoise"), *DIFFERENCES[1:]]
    )
    molecule, points, progress = molecule_of(entry.record, arguments.charge), [], Progress("points", len(scales))
    keys, target = [column.key for column in table.columns], corrector.model.levels[level.name]
    for point in curves.scan(
        molecule, corrector, arguments.fragment, arguments.fragment_charge, scales, not arguments.no_counterpoise
    ):
        progress.clear()
        points.append(point)
        row = dict(zip(keys, point._replace(distance=point.distance * BOHR), strict=True))
        table.write(row | {"level": level.name, "target": target, "model": corrector.model.identifier})
        progress.advance()
    progress.clear()
    plot_scan(
        points, level.name, target, arguments.unit, path := arguments.plot or f"{Path(arguments.file).stem}-scan.png"
    )
    table.note(f"Wrote {path}")
    return 0
