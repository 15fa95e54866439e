"""`zetalift models` and `import-keras`."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ..elements import SYMBOLS
from ..levels import parse_level
from ..models import keras
from ..models.model import Model, built_in_names, load_model
from .tables import printable


def _card(model: Model) -> Iterator[str]:
    targets = sorted({target.split("/")[1] for target in model.levels.values()})
    yield f"{model.identifier}: {model.network.name}, {len(model.members)} network(s), aiming at {', '.join(targets)}"
    for title, text in (
        ("elements", ", ".join(SYMBOLS[z] for z in model.elements)),
        ("charged groups", ", ".join(model.groups) or "none"),
        ("training data", model.provenance.get("training_data", "not stated")),
    ):
        yield from textwrap.wrap(f"{title}: {text}", 110, initial_indent="  ", subsequent_indent="    ")
    yield "  levels, with the mean absolute error on test molecules in kcal/mol (and their count):"
    methods, bases = (sorted({level.split("/")[k] for level in model.levels}) for k in (0, 1))
    yield f"    {'':14}" + "".join(f"{method:>14}" for method in methods)
    for basis in bases:
        cells = []
        for level in (f"{method}/{basis}" for method in methods):
            error = model.errors.get("test", {}).get(level)
            cells.append(
                f"{error['mae_kcal_mol']:.2f} ({error['frames']})"
                if error
                else "not measured"
                if level in model.levels
                else "-"
            )
        yield f"    {basis:14}" + "".join(f"{cell:>14}" for cell in cells)


def models(arguments: Namespace) -> int:
    for model in map(load_model, [*arguments.names, *arguments.model] or built_in_names()):
        if arguments.json:
            provenance = {key: value for key, value in model.provenance.items() if key != "curves"}
            facts = {
                "name": model.name,
                "model": model.identifier,
                "architecture": model.network.name,
                "levels": model.levels,
            }
            facts |= {"elements": [SYMBOLS[z] for z in model.elements], "charged_groups": model.groups}
            print(json.dumps({**facts, "errors": model.errors, "provenance": provenance}))
        else:
            print(*map(printable, _card(model)), "", sep="\n")
    return 0


def import_keras(arguments: Namespace) -> int:
    model = keras.import_keras(Path(arguments.folder), parse_level(arguments.level))
    model.save(arguments.output)
    print(f"Wrote {arguments.output}: {model.identifier}, {len(model.members)} members")
    return 0
