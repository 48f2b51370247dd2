"""The patterns of LIKE: ``%`` is any text, ``_`` is one character, and a backslash makes the next character plain."""

from __future__ import annotations

import fnmatch
import glob
import re
from collections.abc import Callable
from functools import lru_cache

_PIECE = re.compile(r"\\?.", re.DOTALL)
_SIMPLE = re.compile(r"(%?)((?:\\.|[^%_\\])*)(%?)", re.DOTALL)


def escaped(text: str) -> str:
    """Return the pattern that matches only this text."""
    return re.sub(r"[%_\\]", r"\\\g<0>", text)


def with_backslashes(pattern: str, escape: str) -> str:
    """Rewrite a pattern that has an escape character of its own, as in ``LIKE 'a!_b' ESCAPE '!'``."""
    pieces = re.findall(f"{re.escape(escape)}?.", pattern, re.DOTALL)
    return "".join(piece if piece in ("%", "_") else escaped(piece[-1]) for piece in pieces)


def translate(pattern: str, any_text: str, one_character: str, plain: Callable[[str], str]) -> str:
    """Return a pattern in another syntax, given its two wildcards and how it writes a plain character."""
    wildcards = {"%": any_text, "_": one_character}
    return "".join(wildcards.get(piece) or plain(piece[-1]) for piece in _PIECE.findall(pattern))


def like(text: str, pattern: str) -> bool:
    """Tell whether the whole text matches."""
    return _compiled(pattern).match(text) is not None


def simple_form(pattern: str) -> tuple[str, str]:
    """Return ``("=" | "begins" | "contains", text)`` for ``x``, ``x%`` and ``%x%``, and else ``("like", pattern)``."""
    match = _SIMPLE.fullmatch(pattern)
    if match is None or not match[2]:
        return "like", pattern
    forms = {("", ""): "=", ("", "%"): "begins", ("%", "%"): "contains"}
    if (match[1], match[3]) not in forms:
        return "like", pattern
    return forms[match[1], match[3]], translate(match[2], "", "", str)


@lru_cache(maxsize=2048)
def _compiled(pattern: str) -> re.Pattern[str]:
    # fnmatch writes expressions that stay quick however many wildcards there are.
    return re.compile(fnmatch.translate(translate(pattern, "*", "?", glob.escape)))
