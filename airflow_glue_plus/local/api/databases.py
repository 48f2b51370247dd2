"""The control operations on the stand-ins for JDBC databases. Tests and running scripts both send them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_glue_plus.local.api.registry import operation
from airflow_glue_plus.local.protocol.calls import CONTROL
from airflow_glue_plus.local.protocol.replies import Json
from airflow_glue_plus.local.state.cloud import Region

if TYPE_CHECKING:
    from airflow_glue_plus.local.jdbc.databases import JdbcDatabase


def _open(glue: Region, request: Json) -> JdbcDatabase:
    from airflow_glue_plus.local.jdbc.databases import JdbcServers  # loads DuckDB and a SQL parser

    # A control operation always comes to the default Region, so jobs of every Region share the servers.
    return glue.state(JdbcServers).open(request["url"], request.get("database"))


@operation("QueryJdbc", CONTROL)
def query(glue: Region, request: Json) -> Json:
    from airflow_glue_plus.local.jdbc.messages import pack

    database = _open(glue, request)
    rows = database.read(request["table"]) if "table" in request else database.query(request["query"])
    return {"rows": pack(rows), **database.used()}


@operation("WriteJdbc", CONTROL)
def write(glue: Region, request: Json) -> Json:
    from airflow_glue_plus.local.jdbc.messages import unpack

    database = _open(glue, request)
    rows = unpack(request["rows"])
    database.write(request["table"], rows, request["mode"], request.get("before", ""), request.get("after", ""))
    return database.used()
