"""Finds the database among the arguments of Oracle's Python drivers, whose meaning depends on each other.

::

    connect("scott/tiger@db/shop")                          one text holds all
    connect("scott/tiger")                                  a user and a password, and no database
    connect(user="scott", password=..., dsn="db/shop")      beside a user, the same form is a host and a service
    connect("scott", ..., makedsn("db", 1521, "shop"))
"""

from __future__ import annotations

from airflow_glue_plus.lineage.io.roles import Roles
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.kinds import Unknown, Value


def oracle_roles(machine: Machine, given: Roles) -> Roles:
    """Return the roles of a call that connects, in which a ``url`` that names a database has an ``@`` before it."""
    if "user" not in given:
        return given
    if "url" not in given:
        if "password" in given or "host" in given:
            return given
        return given | {"url": given["user"]}  # The only argument may hold the database too.
    dsn = given["url"]
    if isinstance(dsn, Unknown) and dsn.name == "makedsn":
        return {role: value for role, value in given.items() if role != "url"} | dsn.options
    return given | {"url": machine.map_choices(_as_address, dsn)}


def _as_address(dsn: Value) -> Value:
    if isinstance(dsn, str) and "@" not in dsn:
        return f"@{dsn}"
    return dsn
