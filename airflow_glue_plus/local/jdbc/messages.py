"""What the server and its two kinds of caller must agree on: how rows travel, and which URL a connection has."""

from __future__ import annotations

import base64
from collections.abc import Mapping

import pyarrow as pa

from airflow_glue_plus.errors import UnsupportedError


def pack(rows: pa.Table) -> str:
    """Return rows as text for a JSON message, with their types."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return base64.b64encode(sink.getvalue()).decode()


def unpack(text: str) -> pa.Table:
    return pa.ipc.open_stream(base64.b64decode(text)).read_all()


def connection_url(name: str, properties: Mapping[str, str]) -> str:
    """Return the JDBC URL in the properties of the Glue connection of this name."""
    if "JDBC_CONNECTION_URL" in properties:
        return properties["JDBC_CONNECTION_URL"]
    if {"JDBC_ENGINE", "HOST", "PORT"} <= properties.keys():
        return f"jdbc:{properties['JDBC_ENGINE'].lower()}://{properties['HOST']}:{properties['PORT']}"
    raise UnsupportedError(
        f"The embedded Glue does not support the connection {name}, which has neither JDBC_CONNECTION_URL nor "
        "JDBC_ENGINE, HOST and PORT."
    )
