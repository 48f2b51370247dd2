"""Tells what the SQL statements need that move no rows: DROP, ALTER, MSCK, VACUUM and their like."""

from __future__ import annotations

import re

from airflow_glue_plus.lineage.model import Verb

_PART = r"""(?:[\w$]+|"[^"]+"|`[^`]+`)"""
_NAME = rf"({_PART}(?:\.{_PART})*)"
# Iceberg's other procedures, such as add_files and migrate, touch more than their table.
_PROCEDURES = r"(?:expire_snapshots|remove_orphan_files|rewrite_data_files|rewrite_manifests)"
#: The first that matches decides. Its group is the table's name.
_ON_A_TABLE: list[tuple[str, Verb]] = [
    (rf"(?:drop|alter)\s+table\s+(?:if\s+exists\s+)?{_NAME}.*\spurge$", "write"),
    (rf"(?:drop|alter|analyze|repair|msck\s+repair)\s+(?:table|view)\s+(?:if\s+exists\s+)?{_NAME}", "alter"),
    (rf"(?:optimize|vacuum)\s+{_NAME}", "write"),
    (rf"""call\s+\S*system\.{_PROCEDURES}\s*\((?:.*?\btable\s*=>)?\s*['"]{_NAME}""", "write"),
]
#: Lineage has the tables and views that are created.
_CREATES_A_TABLE = re.compile(r"create\s+(?:\w+\s+){0,4}?(?:table|view)\b|(?:create|drop)\s+temporary\s", re.I)
_ASKS_THE_CATALOG = re.compile(
    r"(alter|drop|create|call|show|desc|describe|analyze|refresh|optimize|vacuum|generate|grant|revoke|comment)\b", re.I
)


def changed_table(statement: str) -> tuple[str, Verb] | None:
    """Return the table that a statement changes, and how: ``DROP TABLE shop.old`` gives ``("shop.old", "alter")``."""
    for pattern, verb in _ON_A_TABLE:
        if found := re.match(pattern, statement, re.I | re.S):
            return found[1], verb
    return None


def unknown_kind(statement: str) -> str | None:
    """Return the first word of any other statement that needs a permission which lineage does not imply."""
    found = _ASKS_THE_CATALOG.match(statement)
    if found and not _CREATES_A_TABLE.match(statement):
        return found[1].upper()
    return None
