"""Finding values in a long output, by a literal marker and then a pattern anchored behind it."""

import re
from collections.abc import Mapping

from ..errors import UnsupportedInput
from .fields import number, quote

NUMBER = r"[ \t.:=]*?([-+]?\d+(?:\.\d*)?(?:[DEe][-+]?\d+)?)(?=[\sK)]|$)"
LINE = r"[ \t.:=]*([^\n]*[^\s])"


def last(text: str, marker: str, pattern: str = LINE) -> re.Match[str] | None:
    """The match of `pattern` right behind the last `marker` that has one."""
    regex, at = re.compile(pattern), len(text)
    while (at := text.rfind(marker, 0, at)) >= 0:
        if match := regex.match(text, at + len(marker)):
            return match
    return None


def words(text: str, marker: str, pattern: str = LINE) -> str:
    """The first group of that match in lower case, or an empty string."""
    return match[1].lower() if (match := last(text, marker, pattern)) else ""


def value(text: str, marker: str, pattern: str = NUMBER) -> float | None:
    """The number behind the last `marker`, if there is one."""
    return number(match[1]) if (match := last(text, marker, pattern)) else None


def need(text: str, marker: str, pattern: str = NUMBER) -> re.Match[str]:
    """As `last`, for something without which the output cannot be used."""
    if match := last(text, marker, pattern):
        return match
    raise UnsupportedInput("format", f"the output does not print {quote(marker)}; run it at the normal print level")


def rows(text: str, marker: str, header: str) -> list[list[str]]:
    """The words of the last table behind `marker` and its `header`, down to a blank line or a rule."""
    body = need(text, marker, header + r"((?:(?![ \t]*(?:---|\n))[^\n]*\n)+)")[1]
    return [line.split() for line in body.splitlines()]


def printed(text: str, markers: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    """The traits for which the program printed one of its own phrases."""
    found = ((trait, phrase) for trait, phrases in markers.items() for phrase in phrases if phrase in text)
    return {trait: f"the output says {quote(phrase)}" for trait, phrase in found}


def requested(keywords: str, patterns: Mapping[str, str]) -> dict[str, str]:
    """The traits whose pattern is among an input's keywords, given in lower case and without titles or comments."""
    found = ((trait, re.search(rf"(?<![\w.-])(?:{pattern})", keywords)) for trait, pattern in patterns.items())
    return {trait: f"the input has {quote(match[0])}" for trait, match in found if match}
