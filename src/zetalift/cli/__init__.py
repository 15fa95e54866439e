"""The `zetalift` command: argument parsing and printing only."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..errors import MissingExtra, UnsupportedInput
from .arguments import parser

REFUSED = 3


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    module, function = arguments.handler.split(".")
    if module == "correct" and "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are too small to share; processes do that
    try:
        return getattr(import_module(f".{module}", __name__), function)(arguments)
    except UnsupportedInput as refusal:
        from .tables import Table

        Table.refuse(arguments, refusal)
        return REFUSED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (MissingExtra, OSError) as error:
        print(f"zetalift: {error}", file=sys.stderr)
        return 1 if isinstance(error, MissingExtra) else REFUSED
    except KeyboardInterrupt:
        return 130
