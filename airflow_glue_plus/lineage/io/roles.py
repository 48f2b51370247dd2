"""Sorts a call's arguments by what they mean, whatever the library calls them.

Glue's ``connection_options={"dbtable": "orders"}`` and Spark's ``.option("dbtable", "orders")`` both give the roles
``{"table": "orders"}``. ``naming_options`` then makes text of those that name a dataset, for ``datasets.locate``.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from airflow_glue_plus.lineage.datasets.connectors import CONNECTOR_ROLES
from airflow_glue_plus.lineage.datasets.spark_catalogs import catalog_options
from airflow_glue_plus.lineage.datasets.switches import SWITCH_ROLES
from airflow_glue_plus.lineage.datasets.targets import NamingOptions
from airflow_glue_plus.lineage.idiom import Idiom
from airflow_glue_plus.lineage.io.idioms import ROLE_OF_NAME
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.choices import without_none
from airflow_glue_plus.lineage.values.holes import HOLE, has_hole
from airflow_glue_plus.lineage.values.kinds import Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import elements, entries_of
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unknowns import leaves, reason_of

#: A call's arguments and the settings before it, by role. One without a role is under its own name in lower case.
Roles = dict[str, Value]

#: The roles that can change which dataset is meant. No other option, such as a password, is looked at.
_NAMING_ROLES = (
    (frozenset(ROLE_OF_NAME.values()) - {"frame", "options"})
    | CONNECTOR_ROLES
    | frozenset(SWITCH_ROLES)
    | words(
        "currentschema "
        "platform name bucket key port region unknown assign subscribepattern firehose clusteridentifier "
        "tables sfwarehouse sfrole es.nodes workgroupname preactions postactions "
        "hoodie.table.name hoodie.datasource.hive_sync.enable"
    )
)
#: The roles that may hold a list, each item of which is a dataset of its own.
_LIST_ROLES = ("path", "query", "table")
_STEPS_PER_DATASET = 10
#: The last name in ``get_table(...)["Table"]["StorageDescriptor"]["Location"]``, and awswrangler's call for the same.
_TABLE_LOCATIONS = ("Location", "get_table_location")
#: In JSON, a hole that stands for a whole value and has no quotes around it.
_UNQUOTED_HOLE = re.compile(rf"(:\s*)({HOLE.pattern})(?=\s*[,}}])")


def bind_roles(idiom: Idiom, args: list[Value], kwargs: dict[str, Value]) -> Roles:
    """Return a call's arguments under the roles that the idiom gives them."""
    role_of_parameter = idiom.roles()
    given: Roles = {}
    if "*paths" in role_of_parameter:
        given["path"] = args
    else:
        for role, value in zip(role_of_parameter.values(), args, strict=False):
            given.setdefault(role, value)  # A role that is listed twice has a second keyword, not a second position.
    settings = list(given.items())
    settings += [(role_of_parameter.get(name, name), value) for name, value in kwargs.items()]
    if idiom.action == "set" and "option" in role_of_parameter.values():  # .option(key, value)
        by_role = dict(settings)
        settings = [(as_text(by_role.get("option")), by_role.get("option_value"))]
    return roles_of(settings)


def roles_of(settings: Iterable[tuple[str, Value]], depth: int = 3) -> Roles:
    """Return named settings under their roles, with nested options and connections opened up to this depth."""
    roles: Roles = {}
    for name, value in settings:
        role = "unknown" if has_hole(name) else ROLE_OF_NAME.get(name.lower(), name.lower())
        if role == "unknown":
            roles["unknown"] = name
        elif role != "options":
            if value is not None:
                roles[role] = value
        elif isinstance(value, str) and value.lstrip().startswith("-"):  # psycopg2's options="-c search_path=sales"
            roles["session_settings"] = value
        elif isinstance(value, str) and not value.lstrip().startswith("{"):  # pandas takes a URL as its "con".
            roles["url"] = value
        elif depth:
            roles = _nested_roles(value, depth) | roles
    return roles


def _nested_roles(options: Value, depth: int) -> Roles:
    """Return the roles in a dict of options, in the same as JSON text, or in a connection object."""
    if not isinstance(options, dict):
        for connection in leaves([options], depth=1):
            if isinstance(connection, Unknown) and connection.options:
                return connection.options
    if isinstance(options, str):  # Scala's JsonOptions.
        try:
            options = json.loads(_UNQUOTED_HOLE.sub(r'\1"\2"', options), strict=False)
        except ValueError:
            options = Unknown(reason_of(options) or "options that are not valid JSON")
    return roles_of([(as_text(name), value) for name, value in entries_of(options).items()], depth - 1)


def naming_options(machine: Machine, roles: Roles, writing: bool = False) -> Iterator[NamingOptions]:
    """Yield the roles that name a dataset as text: once for each way that branches could set them, and each path."""
    naming = {"current_database": machine.session["database"]}
    naming |= {role: without_none(value) for role, value in roles.items() if role in _NAMING_ROLES}
    catalogs = catalog_options(machine.session, machine.arguments)
    for combination in machine.combinations(list(naming.values())):
        chosen = {role: value for role, value in zip(naming, combination.values, strict=True) if value is not None}
        chosen = _without_indirections(chosen)
        options = catalogs | {role: as_text(value) for role, value in chosen.items()}
        if writing:
            options["writing"] = ""

        list_roles = [role for role in _LIST_ROLES if isinstance(chosen.get(role), list | tuple)]
        if not list_roles:
            yield options
            continue
        for item in elements(chosen[list_roles[0]]):
            machine.spend(_STEPS_PER_DATASET)
            for name in leaves([item]):
                if name is not None:
                    yield options | {list_roles[0]: as_text(name)}


def _without_indirections(roles: Roles) -> Roles:
    """Return the roles, with those that only lead to a name replaced by the name."""
    roles = dict(roles)
    if requests := roles.get("tables"):  # DynamoDB's batch calls key their requests by table.
        roles["table"] = list(entries_of(requests))
    for role in ("servers", "host"):
        if isinstance(roles.get(role), list) and roles[role]:
            roles[role] = roles[role][0]
    statement = roles.get("query")
    if isinstance(statement, Unknown) and "query" in statement.options:  # session.execute(session.prepare(cql))
        roles["query"] = statement.options["query"]
    path = roles.get("path")
    if isinstance(path, Unknown) and path.name in _TABLE_LOCATIONS and path.options:
        roles = dict(path.options)  # The folder of a catalog table stands for the table.
    url = roles.get("url")
    if isinstance(url, Unknown) and "connection" in url.options:  # extract_jdbc_conf("shop")["url"]
        roles.setdefault("connection", url.options["connection"])
    return roles
