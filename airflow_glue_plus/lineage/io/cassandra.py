"""Cassandra and Amazon Keyspaces: the calls of their drivers and of Spark's connector, and their language CQL.

CQL looks like SQL, but has no joins or subqueries, and has clauses that no SQL grammar takes. So a pattern finds the
one table of each statement: ``UPDATE shop.orders USING TTL 60 SET ...`` writes ``cassandra:shop.orders``.
"""

from __future__ import annotations

import re

from airflow_glue_plus.lineage.datasets.targets import DatabaseServer, gap_for
from airflow_glue_plus.lineage.idiom import Idiom
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.sql.parsing import split_statements
from airflow_glue_plus.lineage.values.frame import Frame, split_name
from airflow_glue_plus.lineage.values.holes import has_hole
from airflow_glue_plus.lineage.values.unknowns import either_of

_SESSION = "connect|openSession|build|withSessionDo"
CASSANDRA_IDIOMS = (
    Idiom("cluster.Cluster", "open", "contact_points=host", "cassandra"),
    Idiom("Cluster.connect", "open", "keyspace"),
    Idiom("connect.set_keyspace", "set", "keyspace=used_database"),
    Idiom("CassandraConnector", "open", "", "cassandra"),
    Idiom("CassandraConnector.apply", "open", "", "cassandra"),
    Idiom("CqlSession.builder", "open", "", "cassandra"),
    Idiom("withKeyspace", "open", "keyspace"),
    # A statement remembers its text until it is executed.
    Idiom(f"{_SESSION}.prepare", "open", "query"),
    Idiom("SimpleStatement", "open", "query_string=query"),
    Idiom("SimpleStatement.builder|newInstance", "open", "query"),
    Idiom(f"{_SESSION}.execute_async|executeAsync", "sql", "query parameters", "jdbc"),
    Idiom("execute_concurrent_with_args", "sql", "session=options statement=query parameters", "cassandra"),
    Idiom("cassandraTable|joinWithCassandraTable|leftJoinWithCassandraTable", "read", "keyspace table", "cassandra"),
    Idiom("saveToCassandra|deleteFromCassandra|saveAsCassandraTable", "write", "keyspace table", "cassandra"),
    Idiom("createCassandraTable", "write", "keyspace table", "cassandra"),
)

_STRING = re.compile(r"'[^']*'|\$\$.*?\$\$", re.S)
_TABLE = r"(?P<table>[^\s(;]+)"
_READ = re.compile(rf"select\b.*?\bfrom\s+{_TABLE}", re.I | re.S)
_WRITE = re.compile(
    r"\b(?:insert\s+into|update|truncate(?:\s+table)?|create\s+table(?:\s+if\s+not\s+exists)?"
    rf"|delete\b[^;]{{0,2000}}?\bfrom)\s+{_TABLE}",
    re.I,
)
_MOVES_NO_ROWS = re.compile(r"(create|alter|drop|grant|revoke|list|desc|describe|apply)\b", re.I)


def run_cql(machine: Machine, server: DatabaseServer, cql: str, parameters: Frame | None = None) -> Frame:
    """Record the reads and writes of each statement, and return the rows that are read."""
    findings = machine.findings
    frames = []
    for statement in split_statements(_STRING.sub("''", cql)):
        if read := _READ.match(statement):
            if target := server.table(split_name(read["table"])):
                frames.append(findings.read(target).untraced())
        elif writes := list(_WRITE.finditer(statement)):  # A batch has several, and needs no semicolons.
            for write in writes:
                if target := server.table(split_name(write["table"])):
                    findings.write(target, parameters.untraced() if parameters else None)
        elif moved := server.after(statement):
            server = moved
        elif has_hole(statement) and not _MOVES_NO_ROWS.match(statement):
            findings.add_gap(gap_for("the CQL", "cassandra", statement))
        elif not _MOVES_NO_ROWS.match(statement):
            findings.warn("A statement that is not understood as CQL was skipped.")
    return either_of(frames) or Frame.opaque()
