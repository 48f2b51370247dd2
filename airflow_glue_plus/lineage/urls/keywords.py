"""The connection strings that are only keywords and values.

::

    host=db dbname=shop password='a b' options='-c search_path=sales'      libpq
    DRIVER={SQL Server};SERVER=tcp:db,1433;DATABASE=shop;PWD={a;b}         ODBC
"""

from __future__ import annotations

import re

from airflow_glue_plus.lineage.urls.parts import UrlParts, database_name, search_path_in

#: A value in braces, as ODBC and SQL Server quote it. One that is never closed runs to the end.
BRACED = r"\{(?:[^}]|\}\})*\}?"

_ODBC_START = re.compile(rf"[\w ]+=\s*(?:{BRACED}|[^\s;]*)\s*;|\s*driver\s*=", re.I)
_ODBC_PAIR = re.compile(rf"([^=;]+)=?\s*({BRACED}[^;]*|[^;]*)")
_LIBPQ_PAIR = re.compile(r"([^=\s]+)(?:\s*=\s*('(?:[^'\\]|\\.)*'?|\S*))?")


def keywords_of(text: str) -> dict[str, str]:
    """Return a connection string's values, by their keywords in lower case."""
    pair = _ODBC_PAIR if _ODBC_START.match(text) else _LIBPQ_PAIR
    return {keyword.strip().lower(): value.strip("{}' ") for keyword, value in pair.findall(text)}


def read_keywords(text: str) -> UrlParts:
    """Read a connection string's database and search path."""
    keywords = keywords_of(text)
    database = database_name(keywords.get("dbname") or keywords.get("database", ""))
    return UrlParts(database=database, schemas=search_path_in(keywords.get("options", "")))
