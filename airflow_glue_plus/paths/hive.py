"""Hive's layout of a table's folder: ``key=value`` folders, and the files that engines skip."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

# Hadoop's S3 file systems leave an empty object named so beside each folder.
FOLDER_MARKER = "_$folder$"

# The characters that Hive's FileUtils.escapePathName writes as %XX.
_ESCAPED = re.compile(r"""[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]""")


def escape(text: str) -> str:
    """Return a partition's key or value as it stands in a folder's name: ``10%3A30`` for ``10:30``."""
    return _ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", text)


def partition_path(values: Mapping[str, str | None]) -> str:
    """Return ``year=2024/month=1/`` for a partition's values. None and empty text are the NULL partition."""
    return "".join(f"{escape(key)}={escape(value or NULL_PARTITION)}/" for key, value in values.items())


def split_partition_folder(name: str) -> tuple[str, str] | None:
    """Return the key and value that a folder's name spells, as the catalog stores them. None for another folder."""
    key, equals, value = name.partition("=")
    if not equals:
        return None
    return unquote(key), unquote(value)


def partition_values(folders: Iterable[str]) -> dict[str, str | None]:
    """Return the values that the ``key=value`` folders of a path spell, with None for the NULL partition."""
    pairs = filter(None, map(split_partition_folder, folders))
    return {key: None if value == NULL_PARTITION else value for key, value in pairs}


def is_hidden_folder(name: str) -> bool:
    """Tell whether engines skip a folder, such as ``_temporary``. A partition's key may start with an underscore."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def is_data(path: str) -> bool:
    """Tell whether engines read the file at a path within a table's folder."""
    *folders, name = path.split("/")
    if not name or name.startswith(("_", ".")) or name.endswith(FOLDER_MARKER):
        return False
    return not any(is_hidden_folder(folder) for folder in folders)


def is_seen_from(folder: str, uri: str) -> bool:
    """Tell whether an engine that reads a folder, whose URI ends in a slash, would read a file."""
    return uri.startswith(folder) and is_data(uri.removeprefix(folder))


def is_hidden_from_spark(name: str) -> bool:
    """Tell whether the embedded Glue's Spark jobs skip a file or a folder of this name.

    It differs from ``is_data`` in having one rule for files and folders, by which an ``=`` keeps any name visible.
    """
    if name.endswith(FOLDER_MARKER):
        return True
    return name.startswith(("_", ".")) and "=" not in name
