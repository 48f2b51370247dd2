"""SQL that a script runs: split into statements, parsed by sqlglot, and followed."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from airflow_glue_plus.lineage.findings import PROCEDURE, Gap, Target
from airflow_glue_plus.lineage.frames import Expression, Frame, split_name
from airflow_glue_plus.lineage.locate import Server, catalog_table, gap, located, s3
from airflow_glue_plus.lineage.machine import MISSING, Machine
from airflow_glue_plus.lineage.sql_queries import Query
from airflow_glue_plus.lineage.sql_statements import follow
from airflow_glue_plus.lineage.sql_upkeep import changed_table, unknown_kind
from airflow_glue_plus.lineage.values import HOLE, data_in, has_hole, leaves, reason_of

MAX_SQL_LENGTH = 200_000

_DIALECTS = {"mssql": ["tsql"], "jdbc": ["redshift", "mysql", "tsql", "oracle"], "db2": [""], "hana": [""]} | {
    "vertica": ["postgres"],
    "athena": ["athena", "spark"],
    "spark": ["spark", "databricks"],
    "postgres": ["postgres", "redshift"],
}
_LEXEME = re.compile(r"""--[^\n]*|/\*.*?\*/|\$\$.*?\$\$|'(?:[^'\\]|\\.)*'|"[^"]*"|`[^`]*`|;""", re.S)
_PLACEHOLDER = re.compile(r"('(?:[^'\\]|\\.)*')|%\(\w+\)s|%[sd]\b|(?<![:\w]):\d+", re.S)
_STAND_IN = re.compile(r"unknown_(\d+)_", re.I)
_NAME = r"""((?:[\w$#]+|"[^"]+"|`[^`]+`|\[[^\]]+\])(?:\.(?:[\w$#]+|"[^"]+"|`[^`]+`|\[[^\]]+\]))*)"""
_FOLLOWED = re.compile(
    r"[\s(]*(select|with|insert|replace|upsert|merge|update|delete|truncate|values|from|table|cache"
    r"|create\s+(?:\w+\s+){0,4}?(?:table|view))\b",
    re.I,
)
#: Statements that move no rows.
_IGNORED = re.compile(
    r"\s*(set|reset|begin|start|commit|end|rollback|abort|vacuum|analy[sz]e|grant|revoke|msck|refresh|show|desc|describe"
    r"|alter|drop|optimize|create|comment|lock|unlock|explain|uncache|declare|repair|clear|generate|savepoint|release"
    r"|call\s+\S*system\.\w+)\b",
    re.I,
)
_parsing = ContextVar("parsing", default=False)
# sqlglot logs the text of any statement that it does not fully understand, and that may hold a password.
logging.getLogger("sqlglot").addFilter(lambda record: not _parsing.get())


@dataclass(frozen=True)
class Catalog:
    """The Glue Data Catalog, as Spark or Athena sees it."""

    engine: str
    database: str | None = None


@dataclass
class Session:
    """What the names in one piece of SQL refer to."""

    m: Machine
    place: Catalog | Server
    #: Staging tables that this very call has just written, with what was written.
    staged: Mapping[Target, Frame] = field(default_factory=dict)
    #: The rows whose values fill the placeholders.
    parameters: Frame | None = None
    holes: list[str] = field(default_factory=list)

    @property
    def engine(self) -> str:
        return self.place.engine if isinstance(self.place, Catalog) else self.place.endpoint.platform

    def hide(self, source: str) -> str:
        """Give each hole a name that parses."""

        def stand_in(found: re.Match[str]) -> str:
            self.holes.append(found[0])
            return f"unknown_{len(self.holes) - 1}_"

        return HOLE.sub(stand_in, source)

    def restore(self, name: str) -> str:
        return _STAND_IN.sub(lambda f: self.holes[int(f[1])] if int(f[1]) < len(self.holes) else f[0], name)

    def parse(self, statement: str) -> Any:
        """The syntax tree, or None."""
        self.m.spend(len(statement) // 2)
        token = _parsing.set(True)
        try:
            for dialect in _DIALECTS.get(self.engine, [self.engine]):
                try:
                    tree = sqlglot.parse_one(statement, dialect=dialect)
                except (SqlglotError, RecursionError, ValueError):
                    continue
                if not isinstance(tree, exp.Command):
                    return tree
        finally:
            _parsing.reset(token)
        return None

    def _view_key(self, parts: list[str]) -> str:
        name = ".".join(parts).lower().removeprefix("global_temp.")
        return name if self.engine == "spark" else f"database:{name}"

    def view(self, parts: list[str]) -> Frame | None:
        found = self.m.views.get(self._view_key(parts))
        return None if found is None else data_in([found]) or Frame.opaque()

    def define(self, parts: list[str], frame: Frame | None) -> None:
        self.m.store(self.m.views, self._view_key(parts), frame or MISSING)

    def target(self, parts: list[str]) -> Target | None:
        if isinstance(self.place, Server):
            return self.place.table(parts)
        if len(parts) == 1 and (reason := reason_of(*self.m.views)) and self.engine == "spark":
            return Gap(f"the table may be a temporary view, whose name depends on {reason}")
        databases = list(leaves([self.place.database or self.m.session["database"]]))
        return catalog_table(parts, databases[-1], {})

    def read(self, parts: list[str]) -> Frame:
        if found := self.view(parts):
            return found
        target = self.target(parts)
        return Frame.opaque() if target is None else self.staged.get(target) or self.m.findings.read(target)

    def write(self, parts: list[str], frame: Frame | None, location: str | None = None) -> None:
        if old := self.view(parts):
            self.define(parts, old.either(frame) if frame else old)
        elif target := self.target(parts):
            stored = s3(self.restore(location)) if location else None
            self.m.findings.write(located(target, stored) or target, frame)
            if stored and frame:
                self.m.findings.write(stored, frame)

    def names(self, dotted: str) -> list[str]:
        return [self.restore(part) for part in split_name(dotted)]


def looks_like_sql(source: str) -> bool:
    return any(_FOLLOWED.match(s) or re.match(r"\s*(copy|unload)\b", s, re.I) for s in _statements(source)[:5])


def _statements(source: str) -> list[str]:
    """Split at semicolons, and drop comments."""
    marked = _LEXEME.sub(lambda f: "\1" if f[0] == ";" else " " if f[0][:2] in ("--", "/*") else f[0], source)
    return [statement.strip() for statement in marked.split("\1") if statement.strip()]


def view(m: Machine, name: str) -> Frame | None:
    return Session(m, Catalog("spark")).view(list(split_name(name)))


def expression(m: Machine, source: str) -> Expression:
    """A Spark SQL expression, as ``expr`` and ``selectExpr`` take it."""
    session = Session(m, Catalog("spark"))
    tree = session.parse(f"SELECT {session.hide(source[:MAX_SQL_LENGTH])}")
    if not isinstance(tree, exp.Select) or not tree.expressions:
        return Expression()
    return Query(session).expression(tree.expressions[0], Frame(), {})


def read_query(m: Machine, place: Server, query: str) -> Frame:
    """The rows of a JDBC ``query`` option, or of a subquery given as ``dbtable``."""
    before = len(m.findings.warnings), len(m.findings.unresolved)
    frame = run(
        m, place, f"SELECT * FROM {query}" if re.match(r"\s*\(.*\)\s*(as\s+)?\w+\s*$", query, re.S | re.I) else query
    )
    explained = before != (len(m.findings.warnings), len(m.findings.unresolved))
    if not (frame.inputs or explained or has_hole(query) or re.search(r"\bfrom\s+(?!dual\b)\w", query, re.I)):
        m.findings.warn("The query names no table, so it was skipped.")
    return frame


def run(
    m: Machine,
    place: Catalog | Server,
    source: str,
    staged: Mapping[Target, Frame] | None = None,
    parameters: Frame | None = None,
) -> Frame:
    """Follow every statement, and return the rows of the last query."""
    result = Frame.opaque()
    if len(source) > MAX_SQL_LENGTH:
        m.findings.warn(f"SQL of more than {MAX_SQL_LENGTH:,} characters was skipped.")
        return result
    session = Session(m, place, staged or {}, parameters)
    for statement in _statements(session.hide(source)):
        statement = _PLACEHOLDER.sub(lambda found: found[1] or "(NULL)", statement)
        if isinstance(place, Catalog):
            _note_upkeep(session, statement)
        result = _statement(session, statement) or result
    return result


def _note_upkeep(session: Session, statement: str) -> None:
    """Record what a statement needs permission for, other than to read and write the tables of its lineage."""
    findings = session.m.findings
    if changed := changed_table(statement):
        name, verb = changed
        parts = session.names(name)
        if not session.view(parts):
            findings.use(session.target(parts), verb)
        if re.search(r"\slocation\s", statement, re.I):
            findings.cannot_cover("The folder after this statement's LOCATION is not covered.")
    elif kind := unknown_kind(statement):
        findings.cannot_cover(f"What this {kind} statement needs is not covered.")


def _statement(session: Session, statement: str) -> Frame | None:
    for pattern, handler in _BY_PATTERN:
        if found := pattern.match(statement):
            handler(session, found)
            return None
    if _FOLLOWED.match(statement):
        tree = session.parse(statement)
        if tree is None and session.holes:  # An unknown clause, such as a filter, need not hide the tables.
            tree = session.parse(
                re.sub(r"(?<![\w.])(?<!from )(?<!join )unknown_\d+_(?![\w.])", " ", statement, flags=re.I)
            )
        if tree is not None:
            return follow(session, tree)
    elif _IGNORED.match(statement):
        return None
    written = _WRITTEN.match(statement)
    if written:
        session.write(session.names(written[1]), None)
    if written and not re.search(r"\b(select|using|from)\b.", statement[written.end() :], re.I | re.S):
        return None
    if written and re.match("create", statement, re.I) and not re.search(r"\bselect\b", statement, re.I):
        return None
    if has_hole(restored := session.restore(statement)):
        session.m.findings.leave_open(gap("the SQL", None, restored))
    else:
        session.m.findings.warn(f"SQL that does not parse as {session.engine} SQL was skipped.")
    return None


def _copy(session: Session, found: re.Match[str]) -> None:
    source = s3(session.restore(found[3] or ""))
    frame = session.m.findings.read(source) if source else None
    if frame and found[2]:
        frame = frame.select(Expression.named(name) for name in found[2].split(","))
    session.write(session.names(found[1]), frame)


def _unload(session: Session, found: re.Match[str]) -> None:
    query = found[2] if found[1] is None else found[1].replace("''", "'").replace("\\'", "'")
    frame = _statement(session, query)
    if target := s3(session.restore(found[3] or "")):
        session.m.findings.write(target, frame)


def _rename(session: Session, found: re.Match[str]) -> None:
    old, new = session.names(found[1]), session.names(found[2])
    session.write(old[: -len(new)] + new, session.read(old))


def _use(session: Session, found: re.Match[str]) -> None:
    if session.engine == "spark":
        session.m.store(session.m.session, "database", session.names(found[1])[-1])


def _procedure(session: Session, found: re.Match[str]) -> None:
    session.m.findings.leave_open(PROCEDURE)


_WRITTEN = re.compile(
    r"(?:create\s+(?:(?!temp)\w+\s+){0,3}?table(?:\s+if\s+not\s+exists)?|(?:insert|merge|replace)\s+(?:ignore\s+)?"
    rf"(?:into|overwrite)(?:\s+table)?|delete\s+from|truncate(?:\s+table)?)\s+{_NAME}",
    re.I,
)
#: Statements whose options vary too much for a grammar, and whose datasets stand at the start.
_BY_PATTERN = [
    (re.compile(pattern, re.I | re.S), handler)
    for pattern, handler in (
        (rf"copy\s+(?:into\s+)?{_NAME}\s*(?:\(([^)]*)\))?\s*from\s+(?:'([^']*)')?", _copy),
        (r"unload\s*\(\s*(?:'(.*)'|(.*))\s*\)\s*to\s+'([^']*)'", _unload),
        (r"copy\s*\(\s*(?:'(.*)'|(.*))\s*\)\s*to\s+(?:'([^']*)')?", _unload),
        (rf"alter\s+table\s+{_NAME}\s+rename\s+to\s+{_NAME}", _rename),
        (rf"use\s+(?!catalog\s|role\s|warehouse\s)(?:database\s+|schema\s+)?{_NAME}", _use),
        (r"use\s", lambda session, found: None),
        (r"\{?\s*(?:call|exec|execute)\s+(?!\S*system\.)", _procedure),
    )
]
