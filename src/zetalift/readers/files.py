"""Text from a file, within the size limits."""

import os
import zlib
from collections.abc import Iterator
from itertools import chain

from ..errors import UnsupportedInput

MAX_BYTES = 2_000_000_000  # of an output, which is held in memory
MAX_INPUT_BYTES = 50_000_000  # of a Gaussian or ORCA input or a Turbomole coord file
MAX_ATOMS = 200_000
_MAX_LINES = 5 * MAX_ATOMS  # of one structure, with its bonds and remarks
_CHUNK = 1 << 20  # also the longest line


def chunks(path: str) -> Iterator[str]:
    """The text of a plain or gzipped file, a piece at a time."""
    try:
        if path.lower().endswith(".gz"):
            from gzip import open as opener
        else:
            opener = open  # type: ignore[assignment]
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            chunk = file.read(_CHUNK)
            if not chunk.strip():
                raise UnsupportedInput("file", "the file is empty")
            if "\0" in chunk[:512]:
                raise UnsupportedInput("file", "the file is binary or UTF-16; only ASCII and UTF-8 text is read")
            while chunk:
                yield chunk
                chunk = file.read(_CHUNK)
    except (OSError, EOFError, zlib.error) as error:
        raise UnsupportedInput("file", f"cannot read the file: {getattr(error, 'strerror', None) or error}") from None


def lines(path: str) -> Iterator[str]:
    """The lines of a file of any length, without their ends."""

    def batches() -> Iterator[list[str]]:
        rest = ""
        for chunk in chunks(path):
            *whole, rest = (rest + chunk).split("\n")
            yield whole
            if len(rest) > _CHUNK:
                raise UnsupportedInput("limit", f"a line is longer than {_CHUNK:,} characters")
        if rest:
            yield [rest]

    return chain.from_iterable(batches())


def whole_text(path: str, limit: int) -> str:
    """All of a file, which must not be longer than `limit` when unpacked."""
    too_large = UnsupportedInput("limit", f"the file is over the limit of {limit // 10**6:,} MB for its format")
    pieces, size = [], 0
    for chunk in chunks(path):
        pieces.append(chunk)
        size += len(chunk)
        if max(size, os.path.getsize(path)) > limit:
            raise too_large
    return "".join(pieces)


def check_atom_count(count: int) -> int:
    """Refuse a frame that is empty or too large."""
    if count > MAX_ATOMS:
        raise UnsupportedInput("limit", f"the structure has more atoms than the limit of {MAX_ATOMS:,}")
    if count < 1:
        raise UnsupportedInput("format", "the structure has no atoms")
    return count


def sections(path: str, ends: tuple[str, ...]) -> Iterator[tuple[list[str], str]]:
    """The runs of lines between those that start with one of `ends`, each with the line that ended it."""
    section: list[str] = []
    for line in lines(path):
        if line.startswith(ends):
            yield section, line
            section = []
        else:
            section.append(line)
            if len(section) > _MAX_LINES:
                raise UnsupportedInput("limit", f"one structure takes up more than {_MAX_LINES:,} lines")
    yield section, ""
