"""Follows the SQL text that a script hands to Spark, Athena or a database.

Each statement takes the first of these ways that fits:

1. ``COPY``, ``UNLOAD`` and their like are read by a regular expression, as their options vary too much for a grammar.
2. Queries and the statements that change rows are parsed, and go to ``statements``.
3. ``COMMIT``, ``GRANT`` and others that move no rows are passed over, unless another statement is inside.
4. Anything else gives a warning. If it starts like ``INSERT INTO t``, then ``t`` still counts as an output.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from sqlglot import exp

from airflow_glue_plus.lineage.datasets.findings import STORED_PROCEDURE, Gap, Target
from airflow_glue_plus.lineage.datasets.spark_catalogs import catalog_options, database_after_use
from airflow_glue_plus.lineage.datasets.targets import DatabaseServer, gap_for, s3_target
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.sql.parsing import split_statements
from airflow_glue_plus.lineage.sql.queries import QueryTracer
from airflow_glue_plus.lineage.sql.session import SPARK, CatalogEngine, SqlSession
from airflow_glue_plus.lineage.sql.statements import PLACEHOLDER_STAND_IN, follow_statement
from airflow_glue_plus.lineage.sql.upkeep import record_upkeep_statement
from airflow_glue_plus.lineage.values.frame import ColumnExpression, Frame, split_name
from airflow_glue_plus.lineage.values.holes import has_hole

MAX_SQL_LENGTH = 200_000

#: A dotted name whose parts may be quoted, as one group.
_NAME_PART = r"""(?:[\w$#]+|"[^"]+"|`[^`]+`|\[[^\]]+\])"""
_NAME = rf"({_NAME_PART}(?:\.{_NAME_PART})*)"
_PARSED = re.compile(
    r"[\s(]*(select|with|insert|replace|upsert|merge|update|delete|truncate|values|from|table|cache"
    r"|create\s+(?:\w+\s+){0,4}?(?:table|view))\b",
    re.I,
)
_MOVES_NO_ROWS = re.compile(
    r"\s*(set|reset|begin|start|commit|end|rollback|abort|vacuum|analy[sz]e|grant|revoke|msck|refresh|show|desc|describe"
    r"|alter|drop|optimize|create|comment|lock|unlock|explain|uncache|declare|repair|clear|generate|savepoint|release"
    r"|call\s+\S*system\.\w+)\b",
    re.I,
)
#: The start of a block of code, and not of a transaction.
_BLOCK_START = re.compile(
    r"(?:begin\s++(?!(?:tran|transaction|work|isolation|read|name)\b)(?:(?:try|catch|atomic)\s+)?)+", re.I
)
#: T-SQL needs no semicolon after these, and the others take a query.
_MAY_HOLD_ANOTHER = re.compile(r"(set|begin|commit|end|drop|declare|explain[\s(]+analy[sz]e|alter\s+view)\b", re.I)
#: A string is matched too, without the group, so that nothing is found in it.
_INNER_START = re.compile(
    r"'[^']*'|(?<=[\s=])(?P<start>\(?(?:select|insert|update|delete|merge|truncate|exec|execute|with\s+\w+\s+as)\s)",
    re.I,
)
_WRITTEN_TABLE = re.compile(
    r"(?:create\s+(?:(?!temp)\w+\s+){0,3}?table(?:\s+if\s+not\s+exists)?|(?:insert|merge|replace)\s+(?:ignore\s+)?"
    rf"(?:into|overwrite)(?:\s+table)?|delete\s+from|truncate(?:\s+table)?)\s+{_NAME}",
    re.I,
)
#: A driver's placeholder, such as ``%s`` or ``:1``. A string is matched too, as the group, so that it is left alone.
_PLACEHOLDER = re.compile(r"('(?:[^'\\]|\\.)*')|%\(\w+\)s|%[sd]\b|(?<![:\w]):\d+", re.S)
#: The stand-in of a hole that is a word by itself, and not a table's name.
_UNKNOWN_CLAUSE = re.compile(r"(?<![\w.])(?<!from )(?<!join )unknown_\d+_(?![\w.])", re.I)
_ALIASED_SUBQUERY = re.compile(r"\s*\(.*\)\s*(as\s+)?\w+\s*$", re.I | re.S)
_NAMES_A_TABLE = re.compile(r"\bfrom\s+(?!dual\b)\w", re.I)
_STATEMENTS_TO_SAMPLE = 5


def run_sql(
    machine: Machine,
    runner: CatalogEngine | DatabaseServer,
    sql: str,
    staged: Mapping[Target, Frame] | None = None,
    parameters: Frame | None = None,
) -> Frame:
    """Follow every statement, and return the rows of the last query. ``SqlSession`` explains the parameters."""
    result = Frame.opaque()
    if len(sql) > MAX_SQL_LENGTH:
        machine.findings.warn(f"SQL of more than {MAX_SQL_LENGTH:,} characters was skipped.")
        return result
    session = SqlSession(machine, runner, staged or {}, parameters)
    for statement in split_statements(session.hide_holes(sql)):
        statement = _PLACEHOLDER.sub(lambda found: found[1] or PLACEHOLDER_STAND_IN, statement)
        if isinstance(session.runner, CatalogEngine):
            record_upkeep_statement(session, statement)
        elif moved := session.runner.after(session.restore_holes(statement)):
            session.runner = moved
            continue
        result = _follow(session, statement) or result
    return result


def read_jdbc_query(machine: Machine, server: DatabaseServer, query: str) -> Frame:
    """Return the rows of a JDBC ``query`` option, or of a subquery that is given as ``dbtable``."""
    findings = machine.findings
    problems_before = len(findings.warnings) + len(findings.unresolved)
    frame = run_sql(machine, server, f"SELECT * FROM {query}" if _ALIASED_SUBQUERY.match(query) else query)
    has_reported = len(findings.warnings) + len(findings.unresolved) > problems_before
    if not (frame.inputs or has_reported or has_hole(query) or _NAMES_A_TABLE.search(query)):
        findings.warn("The query names no table, so it was skipped.")
    return frame


def sql_expression(machine: Machine, sql: str) -> ColumnExpression:
    """Return the column of a Spark SQL expression, as ``expr`` and ``selectExpr`` take it."""
    session = SqlSession(machine, SPARK)
    select = session.parse(f"SELECT {session.hide_holes(sql[:MAX_SQL_LENGTH])}")
    if not isinstance(select, exp.Select) or not select.expressions:
        return ColumnExpression()
    return QueryTracer(session).expression(select.expressions[0], Frame(), {})


def temporary_view(machine: Machine, name: str) -> Frame | None:
    """Return the rows of Spark's temporary view of this name, if there is one."""
    return SqlSession(machine, SPARK).view(list(split_name(name)))


def looks_like_sql(text: str) -> bool:
    """Tell whether one of a text's first statements starts like SQL that moves rows."""
    statements = split_statements(text)[:_STATEMENTS_TO_SAMPLE]
    return any(_PARSED.match(statement) or re.match(r"\s*(copy|unload)\b", statement, re.I) for statement in statements)


def _follow(session: SqlSession, statement: str) -> Frame | None:
    """Record one statement's reads and writes, and return its rows if it is a query."""
    for pattern, handler in _READ_BY_PATTERN:
        if found := pattern.match(statement):
            handler(session, found)
            return None
    if _PARSED.match(statement):
        tree = session.parse(statement)
        if tree is None and session.holes:  # An unknown clause, such as a filter, need not hide the tables.
            tree = session.parse(_UNKNOWN_CLAUSE.sub(" ", statement))
        if tree is not None:
            return follow_statement(session, tree)
    elif inner := _inner_statement(statement):
        return _follow(session, inner)
    elif _MOVES_NO_ROWS.match(statement):
        return None
    _report_unparsed(session, statement)
    return None


def _inner_statement(statement: str) -> str:
    """Return the statement behind a start that moves no rows, as in ``DECLARE c CURSOR FOR SELECT ...``, if any."""
    if block := _BLOCK_START.match(statement):
        return statement[block.end() :]
    if not _MAY_HOLD_ANOTHER.match(statement):
        return ""
    for found in _INNER_START.finditer(statement):
        if found["start"]:
            return statement[found.start("start") :]
    return ""


def _report_unparsed(session: SqlSession, statement: str) -> None:
    """Record the table that a statement plainly writes, and say so if more may have been missed."""
    if written := _WRITTEN_TABLE.match(statement):
        session.write(session.name_parts(written[1]), None)
        if not _may_read(statement, written.end()):
            return
    findings = session.machine.findings
    original = session.restore_holes(statement)
    if has_hole(original):
        findings.add_gap(gap_for("the SQL", None, original))
    else:
        findings.warn(f"SQL that does not parse as {session.engine} SQL was skipped.")


def _may_read(statement: str, end_of_name: int) -> bool:
    """Tell whether a statement may read a table, beyond writing the one whose name ends at this position."""
    if re.match("create", statement, re.I) and not re.search(r"\bselect\b", statement, re.I):
        return False  # The USING of a CREATE names a format.
    return bool(re.search(r"\b(select|using|from)\b.", statement[end_of_name:], re.I | re.S))


def _copy_in(session: SqlSession, found: re.Match[str]) -> None:
    table, columns, path = found.groups()
    source = s3_target(session.restore_holes(path or ""))
    frame = session.machine.findings.read(source) if source else None
    if frame and columns:
        frame = frame.select(ColumnExpression.named(name) for name in columns.split(","))
    session.write(session.name_parts(table), frame)


def _unload(session: SqlSession, found: re.Match[str]) -> None:
    quoted_query, query, path = found.groups()
    if quoted_query is not None:  # Redshift takes the query as a string.
        query = quoted_query.replace("''", "'").replace("\\'", "'")
    frame = _follow(session, query)
    if target := s3_target(session.restore_holes(path or "")):
        session.machine.findings.write(target, frame)


def _rename_table(session: SqlSession, found: re.Match[str]) -> None:
    old = session.name_parts(found[1])
    new = session.name_parts(found[2])
    inherited_parts = old[: -len(new)]  # shop.a RENAME TO b gives shop.b.
    session.write(inherited_parts + new, session.read(old))


def _use_database(session: SqlSession, found: re.Match[str]) -> None:
    machine = session.machine
    if session.engine != "spark":  # A server's USE gets here only if more follows it, as T-SQL needs no semicolon.
        machine.findings.warn("A USE that is not understood was skipped, with the rest of its statement.")
        return
    is_catalog = found[1].lower().endswith("catalog")
    catalogs = catalog_options(machine.session, machine.arguments)
    database = database_after_use(machine.findings, session.name_parts(found[2]), is_catalog, catalogs)
    machine.store(machine.session, "database", database)


def _call_procedure(session: SqlSession, found: re.Match[str]) -> None:
    session.machine.findings.add_gap(STORED_PROCEDURE)


def _move_rows(session: SqlSession, found: re.Match[str]) -> None:
    session.machine.findings.add_gap(Gap("the SQL takes one table's rows or files into another, which is not followed"))


#: The first that matches decides.
_READ_BY_PATTERN = [
    (re.compile(pattern, re.I | re.S), handler)
    for pattern, handler in (
        (rf"copy\s+(?:into\s+)?{_NAME}\s*(?:\(([^)]*)\))?\s*from\s+(?:'([^']*)')?", _copy_in),
        (r"unload\s*\(\s*(?:'(.*)'|(.*))\s*\)\s*to\s+'([^']*)'", _unload),
        (r"copy\s*\(\s*(?:'(.*)'|(.*))\s*\)\s*to\s+(?:'([^']*)')?", _unload),
        (rf"alter\s+table\s+{_NAME}\s+rename\s+to\s+{_NAME}", _rename_table),
        (r"use\s+(?:role|warehouse|secondary)\s", lambda session, found: None),
        (rf"(use(?:\s+(?:database|schema|namespace|catalog))?|set\s+catalog)\s+{_NAME}", _use_database),
        (rf"alter\s+table\s+{_NAME}\s+(?:append\s+from|swap\s+with|exchange\s+partition|switch)\b", _move_rows),
        (r"call\s+\S*system\.(?:add_files|migrate|snapshot|register_table|create_changelog_view)\b", _move_rows),
        (r"\{?\s*(?:call|exec|execute)\s+(?!\S*system\.)", _call_procedure),
    )
]
