"""Reads and writes the stand-in for a database, and records the tables that were used."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from airflow_glue_plus.local.jdbc import messages
from airflow_glue_plus.local.protocol.control_client import send_control

from ..data import frames
from ..run import current, unsupported

# Patterns of the options that change no row and no row's place, in lower case.
HARMLESS = (
    # Logging in and connecting
    *("user", "username", "password", "secretid", "driver", "customjdbc*", "skipcustomjdbc*", "keytab", "principal"),
    *("ssl*", "enforcessl", "usessl", "encrypt", "trustservercertificate", "*timeout", "applicationname"),
    # Splitting and batching the work
    *("partitioncolumn", "column", "lowerbound", "upperbound", "numpartitions", "hash*", "pushdown*"),
    *("fetchsize", "batchsize", "bulksize", "isolationlevel", "rewritebatched*"),
    # How a table is stored, and text that the database is left to cast
    *("createtablecolumntypes", "createtableoptions", "diststyle", "distkey", "sortkeyspec", "stringtype"),
    # Redshift's way through S3
    *("redshifttmpdir", "tempdir", "tempformat", "aws_iam_role", "forward_spark_s3_credentials"),
)


@dataclass(frozen=True)
class Database:
    """The database at a URL, or another ``database`` on the same server."""

    url: str
    database: str | None = None

    def query(self, text: str) -> pa.Table:
        """Return the rows of a query in the vendor's SQL."""
        return messages.unpack(self._send("QueryJdbc", query=text)["rows"])

    def write(self, frame: DataFrame, table: str, mode: str, before: str = "", after: str = "") -> None:
        """Write a frame. ``JdbcDatabase.write``, on the server, describes the arguments."""
        rows = messages.pack(frames.to_arrow(frame))
        self._send("WriteJdbc", table=table, rows=rows, mode=mode, before=before, after=after)

    def _send(self, operation: str, **params: object) -> dict[str, Any]:
        run = current()
        reply = send_control(run.endpoint_url, operation, {"url": self.url, "database": self.database, **params})
        for name in reply["inputs"]:
            run.record("inputs", reply["platform"], name)
        for name in reply["outputs"]:
            run.record("outputs", reply["platform"], name)
        return reply


def refuse_other_options(options: Mapping[str, Any], applied: Iterable[str]) -> None:
    """Raise for an option, its name in lower case, that the caller does not apply and that is not harmless."""
    for name, value in options.items():
        is_harmless = any(fnmatchcase(name, pattern) for pattern in HARMLESS)
        if name not in applied and not is_harmless and value not in (None, ""):
            raise unsupported(f"the JDBC option {name} here", "A property of the driver may be given in the URL.")
