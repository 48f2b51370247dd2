"""What a URL says about where tables are, and the pieces of syntax that the grammars share.

Text is kept only from a place where the grammar has a host, a database or a schema, and only if it looks like one. A
password that broke the grammar could be anywhere, so of a URL that does not fit, nothing is kept.
"""

from __future__ import annotations

import re
from typing import NamedTuple

#: Stands in a URL for a part that only a run knows.
UNKNOWN_PART = "\0"

#: A name or an IPv6 address, SQL Server's ``\instance``, and the port.
_ADDRESS = re.compile(r"(?P<host>[\w.\0-]*|\[[\da-fA-F:.]+\])(?:\\[\w$\0-]+)?(?::(?P<port>[\d\0]{1,5}))?")
_NAME = re.compile(r"[\w.$# \0-]*")
#: A parameter whose value may well hold an "@".
_CREDENTIAL = re.compile(r"(user|uid|pass|pwd|secret|token|key|auth|cred|name|principal|mail|log)\w{0,30} ?=", re.I)
_SEARCH_PATH = re.compile(r"(?:search_path|current_schema)\s*(?:=|\sto\s)\s*((?:[^\s,;]+\s*,\s*)*[^\s,;]+)", re.I)


class UnreadableUrl(Exception):
    """A URL does not fit its grammar. The message says how, and quotes none of it."""


class UrlParts(NamedTuple):
    """All that is kept of a URL."""

    host: str | None = None
    port: int | None = None
    database: str | None = None
    #: Where a table without a schema is sought, in order. One that only a run knows is ``UNKNOWN_PART``.
    schemas: tuple[str, ...] = ()


def without_credentials(text: str, parameters_start: str) -> str:
    """Return what follows ``user:password@``. The password may hold any character, and so may a later parameter.

    :param parameters_start: The pattern at which the grammar's parameters start.
    """
    start = re.search(parameters_start, text)
    credential = _CREDENTIAL.search(text, start.end()) if start else None
    end = credential.start() if credential else len(text)
    at_sign = text.rfind("@", 0, end)
    if start and "=" in text[start.end() : max(at_sign, 0)]:
        raise UnreadableUrl("an @ in it may end a password or be part of a parameter")
    return text[at_sign + 1 :]


def first_address(addresses: str) -> tuple[str | None, int | None]:
    """Return the first host and port of ``a:1,b:2``, as far as they are known."""
    matches = [_ADDRESS.fullmatch(address.strip()) for address in addresses.split(",")]
    if not matches[0] or not all(matches):
        raise UnreadableUrl("it has no host and port where its driver expects them")
    port = matches[0]["port"] or ""
    return _known(matches[0]["host"]), int(port) if port.isdecimal() else None


def database_name(text: str) -> str | None:
    """Return a database's name, or None if there is none or only a run knows it."""
    if not _NAME.fullmatch(text):
        raise UnreadableUrl("it has no name where its driver expects the database")
    return _known(text.strip())


def schema_names(text: str) -> tuple[str, ...]:
    """Return the schemas of a list such as ``sales, "Archive"``."""
    schemas = []
    for entry in text.split(","):
        name = entry.strip().strip("\"'")
        if not _NAME.fullmatch(name):
            raise UnreadableUrl("it has no name where its driver expects the schema")
        if name and name != "$user":  # That is in PostgreSQL's default path too, and seldom exists.
            schemas.append(_known(name) or UNKNOWN_PART)
    return tuple(schemas)


def search_path_in(text: str) -> tuple[str, ...]:
    """Return the schemas that ``-c search_path=a,b``, ``SET search_path TO a`` or Oracle's like of it sets."""
    found = _SEARCH_PATH.search(text)
    return schema_names(found[1]) if found else ()


def _known(name: str) -> str | None:
    if not name or UNKNOWN_PART in name:
        return None
    return name
