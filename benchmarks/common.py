"""What the benchmark scripts share."""

import argparse
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = ROOT / "data"
PICTURES = ROOT / "docs" / "pictures"


def arguments(description, **options):
    """Parse the path of the public data (see docs/training.md), and further options given as name=default."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("public", type=Path, help="a folder with bsie-gnn/, gscdb/, ani/ and large/")
    for name, default in options.items():
        parser.add_argument(f"--{name.replace('_', '-')}", default=default, type=type(default) if default else str)
    return parser.parse_args()


def table(header, rows):
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
    print(flush=True)
