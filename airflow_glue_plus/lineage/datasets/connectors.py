"""Names the datasets of the connectors that are neither files, catalog tables, SQL databases nor streams.

Each connector has options of its own for the parts of a name::

    {"type": "org.apache.spark.sql.cassandra", "database": "shop", "table": "orders"}  ->  cassandra:shop.orders

Of a connector that is not listed, it is not known which options make up a name. Its dataset is unresolved, even if it
has an option called "table".
"""

from __future__ import annotations

import re

from airflow_glue_plus.lineage.datasets.findings import Gap, Target
from airflow_glue_plus.lineage.datasets.targets import NamingOptions, are_names, gap_for, name_option
from airflow_glue_plus.lineage.model import Dataset
from airflow_glue_plus.lineage.values.unknowns import reason_of

#: For each connector, the parts of a name in order. A part is the first of its roles that the call gives.
_PARTS: dict[str, list[tuple[str, ...]]] = {
    "elasticsearch": [("es.resource.write", "es.resource.read", "table", "path")],
    "opensearch": [("opensearch.resource.write", "opensearch.resource.read", "table", "path")],
    "hbase": [("hbase.table",)],
    "azurecosmos": [("spark.cosmos.database",), ("spark.cosmos.container",)],
}
_OTHER_SPELLINGS = {"es": "elasticsearch", "cosmos": "azurecosmos"}
#: Every role that is read here.
CONNECTOR_ROLES = frozenset(role for parts in _PARTS.values() for roles in parts for role in roles)


def named_connector(options: NamingOptions) -> str | None:
    """Return the listed connector that the options describe: "hbase" for ``org.apache.hadoop.hbase.spark``."""
    if "es.nodes" in options:
        return "elasticsearch"
    for word in _words(options.get("platform", options.get("type", ""))) + _words(options.get("driver", "")):
        connector = _OTHER_SPELLINGS.get(word, word)
        if connector in _PARTS:
            return connector
    return None


def connector_target(options: NamingOptions) -> Target:
    """Return the dataset of a connector, or of a platform that a user's idiom names."""
    kind_words = _words(options.get("platform", options.get("type", "")))
    platform = kind_words[0] if len(kind_words) == 1 else None
    if connector := named_connector(options):
        platform = connector
        parts = [_first_given(options, roles) for roles in _PARTS[connector]]
    elif "platform" in options:  # The idiom has said what each argument means.
        parts = [options[role] for role in ("database", "schema", "table", "name", "stream") if role in options]
    else:  # Glue's connectors for applications, such as Salesforce, all take an ENTITY_NAME.
        parts = [options.get("entity", "")]

    if platform and parts and are_names(*parts):
        return Dataset(platform, ".".join(parts), connection=name_option(options, "connection"))
    if connector or reason_of(options.get("type"), options.get("unknown"), *parts):
        return gap_for("the dataset", platform, options.get("type"), *parts, options.get("unknown"))
    return Gap("the connector is not one whose datasets can be named", platform)


def _first_given(options: NamingOptions, roles: tuple[str, ...]) -> str:
    other_direction = ".read" if "writing" in options else ".write"
    return next((options[role] for role in roles if role in options and not role.endswith(other_direction)), "")


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9_]+", text.lower())
