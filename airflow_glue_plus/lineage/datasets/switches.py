"""The statements that change where a database looks for a table whose name is not given in full.

``USE archive`` gives the switch ``{"used_database": "archive"}``. A connection keeps that among its options, and
``switched`` puts it over what the URL says. An empty value means that nothing has changed it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from airflow_glue_plus.lineage.endpoint import WITHOUT_SCHEMAS, Endpoint
from airflow_glue_plus.lineage.urls.parts import UNKNOWN_PART, UnreadableUrl, schema_names
from airflow_glue_plus.lineage.values.frame import split_name
from airflow_glue_plus.lineage.values.holes import HOLE

USED_DATABASE = "used_database"
USED_SCHEMAS = "used_schemas"
SWITCH_ROLES = (USED_DATABASE, USED_SCHEMAS)

#: Teradata spells it ``DATABASE x``.
_USE = re.compile(
    r"(?:use\s+(?!(?:role|warehouse|secondary)\s)|(?:set\s+(?:session\s+)?)?(?=database\s)|set\s+(?=catalog\s))"
    r"(?:(?P<kind>database|schema|catalog)\s+)?(?P<name>\S+)\s*\Z",
    re.I,
)
_SET_SCHEMAS = re.compile(
    r"(?:alter\s+session\s+)?set\s+(?:session\s+|local\s+)?(?:search_path|(?:current[_ ])?schema)\b"
    r"\s*(?:=|to\s)?\s*(?P<names>.+)",
    re.I | re.S,
)
#: What these leave as the search path is not followed.
_SET_OTHERWISE = re.compile(
    r"reset\s+search_path\Z|set\s+search_path\s*(=|to)\s*default\Z"
    r"|select\s+(pg_catalog\.)?set_config\s*\(\s*'search_path'",
    re.I,
)
#: Here a plain ``USE`` names a schema of the current catalog.
_USE_NAMES_A_SCHEMA = ("trino", "presto", "databricks")


def switch_in(statement: str, platform: str) -> dict[str, str]:
    """Return what one statement switches to, by role. Empty if it is another kind of statement."""
    if _SET_OTHERWISE.match(statement):
        return {USED_SCHEMAS: UNKNOWN_PART}
    if found := _SET_SCHEMAS.match(statement):
        return {USED_SCHEMAS: found["names"]}
    found = _USE.match(statement)
    if not found:
        return {}
    parts = split_name(found["name"]) or (UNKNOWN_PART,)
    kind = (found["kind"] or "").lower()
    if platform in WITHOUT_SCHEMAS:
        return {USED_DATABASE: parts[-1]}
    if len(parts) > 1:
        return {USED_DATABASE: parts[-2], USED_SCHEMAS: parts[-1]}
    if kind == "schema" or (kind != "catalog" and platform in _USE_NAMES_A_SCHEMA):
        return {USED_SCHEMAS: parts[0]}
    if platform == "snowflake":
        return {USED_DATABASE: parts[0], USED_SCHEMAS: "PUBLIC"}
    return {USED_DATABASE: parts[0]}


def switched(endpoint: Endpoint, switch: Mapping[str, str]) -> Endpoint:
    """Return the endpoint after a switch. After one to an unknown name, a table's bare name can't be placed."""
    if schemas := _names(switch.get(USED_SCHEMAS, "")):
        endpoint = replace(endpoint, schema=schemas[0], later_schemas=schemas[1:])
    databases = _names(switch.get(USED_DATABASE, ""))
    if UNKNOWN_PART in databases:
        return replace(endpoint, database=None, schema=UNKNOWN_PART)
    if databases:
        return replace(endpoint, database=databases[0])
    return endpoint


def _names(text: str) -> tuple[str, ...]:
    try:
        return schema_names(HOLE.sub(UNKNOWN_PART, text))
    except UnreadableUrl:
        return (UNKNOWN_PART,)
