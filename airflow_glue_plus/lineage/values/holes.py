"""Strings that are known in part.

Such a string is an ordinary ``str`` with a *hole* for each unknown piece: the reason why the piece is unknown, spelled
in Unicode's private-use characters. So ``+``, ``join``, ``replace`` and ``upper`` carry holes along without knowing of
them, and the name that comes out still says what was missing. ``"s3://lake/" + hole("the clock")`` ends up as "the S3
path depends on the clock".
"""

from __future__ import annotations

import re
from functools import lru_cache

#: A hole is this character, and then each ASCII character of the reason with this added to its code.
_OFFSET = 0xF0000
_HOLE_START = chr(_OFFSET)
_MAX_REASON_LENGTH = 120
HOLE = re.compile(f"{_HOLE_START}[{chr(_OFFSET + 1)}-{chr(_OFFSET + 127)}]*")

# The reasons that code tests for. Each completes "depends on ...".
RUN_TIME = "a value computed at run time"
DATA = "the data"
LOOP_COUNTER = "a loop's counter"
LISTING = "a bucket listing"
LISTED_KEYS = "the keys of a bucket listing"
RUN_ID = "the argument --JOB_RUN_ID, which was not given"
#: The name of any one column of a frame whose schema is not at hand, at most with another case or trimmed.
OWN_COLUMNS = "the columns of a frame"
#: The same, after some of its characters were replaced by underscores.
UNDERSCORED_COLUMNS = "the respelled columns of a frame"
# How the reasons start for a name that a star import may have brought, and for one that nothing defines.
FROM_MODULE = "the module "
UNDEFINED_NAME = "the name "


@lru_cache(maxsize=512)
def hole(reason: str) -> str:
    """Return the text that stands for a piece which is unknown for this reason."""
    codes = reason[:_MAX_REASON_LENGTH].encode("ascii", "replace")
    return _HOLE_START + "".join(chr(_OFFSET + code) for code in codes if code)


def has_hole(text: str) -> bool:
    return _HOLE_START in text


def is_known_text(value: object) -> bool:
    """Tell whether a value is a string without holes."""
    return isinstance(value, str) and _HOLE_START not in value


def reason_in_hole(found: str) -> str:
    """Return the reason that ``hole`` was given."""
    return "".join(chr(ord(letter) - _OFFSET) for letter in found[1:])


def known_start(text: str) -> str:
    """Return the text up to its first hole."""
    return HOLE.split(text)[0]


def known_end(text: str) -> str:
    """Return the text after its last hole."""
    return HOLE.split(text)[-1]


def reason_after_replacing(replacement: object) -> str:
    """Return why a column's name is unknown after a ``replace`` or ``re.sub`` on it."""
    return UNDERSCORED_COLUMNS if replacement == "_" else RUN_TIME
