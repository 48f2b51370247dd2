"""Runs queries, having pointed their table names at things that the engine knows.

``SELECT * FROM shop.orders`` becomes ``SELECT * FROM glue_catalog_table_0 AS orders``, where the first name is a
temporary view of the table's rows. The rest of the text stays as it was written.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import count
from typing import Any

import sqlglot
from pyspark.sql import DataFrame
from sqlglot import exp

from .. import job_setup, storage
from ..data import frames, types
from ..data.tables import ScriptTable
from ..hooks import hooked, unhooked
from ..io_requests import FILE_METHODS
from ..run import Direction, current, unsupported
from . import branches, lakes, names

VIEW_PREFIX = "glue_catalog_table_"  # of the views that are made here, which a script is not shown
_LEADING_COMMENTS = re.compile(r"(?:\s+|--[^\n]*|/\*(?!\+).*?\*/)*", re.DOTALL)
_view_numbers = count()


def run(text: str, args: Any = None, **substitutions: Any) -> DataFrame:
    """Have the engine run a query. The other arguments are those of ``spark.sql``."""
    with unhooked(), ExitStack() as commits:
        return frames.session().sql(current().adapt_sql(_localize(text, commits)), args, **substitutions)


def read_table(table: ScriptTable, options: Mapping[str, Any] | None = None) -> DataFrame:
    """Return the rows of a table or a view, with the types that the catalog declares."""
    view_text = table.definition.get("ViewOriginalText")
    if view_text:
        if view_text.startswith("/* Presto View"):
            raise unsupported(f"the Athena view {table.name}")
        return run(bare_statement(view_text))
    if table.lake_format:
        return lakes.read(table, options or {})
    return types.conform_frame(table.read(), table.schema)


def bare_statement(text: str) -> str:
    """Return a statement without the comments before it and the semicolon after it. A hint is no comment."""
    return _LEADING_COMMENTS.sub("", text, count=1).rstrip("; \t\r\n")


def _localize(text: str, commits: ExitStack) -> str:
    """Return the text for the engine. ``commits`` gets what must follow once the engine has run it."""
    try:
        tree = sqlglot.parse_one(text, dialect="spark")
    except sqlglot.errors.SqlglotError:
        return text  # the engine may know better, and otherwise says what is wrong
    edits = _table_edits(tree, text, commits) | _column_edits(tree)
    for (start, end), replacement in sorted(edits.items(), reverse=True):  # from the end, so that no span shifts
        text = text[:start] + replacement + text[end:]
    return text


def _table_edits(tree: exp.Expr, text: str, commits: ExitStack) -> dict[tuple[int, int], str]:
    """Return the new text for each table's name, by the name's start and end."""
    cte_names = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    changed = tree.this if isinstance(tree, exp.Merge | exp.Update | exp.Delete | exp.Alter) else None
    created = tree.find(exp.Table) if isinstance(tree, exp.Create) else None
    edits = {}
    for node in tree.find_all(exp.Table):
        is_cte = not node.db and node.name.lower() in cte_names
        span = _span(node)
        if span is None or node is created or is_cte:
            continue
        start, end = span
        if node is changed:
            target = _write_target(node, text[start:end], tree.key.upper(), commits)
        else:
            target = _read_source(node, text[start:end])
        if target is None:
            continue
        # The old name becomes an alias, as columns may be qualified by it.
        takes_alias = isinstance(node.parent, exp.From | exp.Join | exp.Merge | exp.Update | exp.Delete)
        if takes_alias and not any(node.args.get(clause) for clause in ("alias", "sample", "version")):
            target += f" AS {frames.quoted(node.name)}"
        edits[span] = target
    return edits


def _span(node: exp.Table) -> tuple[int, int] | None:
    """Return where a table's name starts and ends, or None if it is no plain name, as with a function."""
    parts = node.parts
    if not parts or not all(isinstance(part, exp.Identifier) and "start" in part.meta for part in parts):
        return None
    return parts[0].meta["start"], parts[-1].meta["end"] + 1


def _column_edits(tree: exp.Expr) -> dict[tuple[int, int], str]:
    """Return the edits that make ``orders.id`` of ``shop.orders.id``, as the table's alias has no database."""
    qualified = {(node.db.lower(), node.name.lower()) for node in tree.find_all(exp.Table) if node.db}
    edits = {}
    for column in tree.find_all(exp.Column):
        if (column.db.lower(), column.table.lower()) in qualified:
            edits[column.parts[0].meta["start"], column.args["table"].meta["start"]] = ""
    return edits


def _read_source(node: exp.Table, written: str) -> str | None:
    """Return the engine's name for a table that is read, or None if the one written will do."""
    if _is_lake_path(node, "inputs"):
        return None
    if "/" in node.name and node.db.lower() in FILE_METHODS:  # as in parquet.`s3://bucket/folder`
        with hooked():
            return _new_view(frames.session().read.load(node.name, node.db.lower()))
    if names.is_temporary(written):
        if current().engine == "sail":  # for the reason in ``as_it_is_now``
            return _new_view(frames.session().table(written))
        return None
    if not node.args.get("version"):
        return _new_view(read_table(names.resolve_with_selector(written).get()))
    table = names.resolve(written).get()
    if not table.lake_format:
        raise unsupported(f"AS OF on {table.name}", "It is no Iceberg or Delta table.")
    current().record("inputs", "glue", table.name)
    return lakes.engine_name(table)


def _write_target(node: exp.Table, written: str, verb: str, commits: ExitStack) -> str | None:
    """As ``_read_source``, for the table that a MERGE, UPDATE or DELETE changes."""
    if _is_lake_path(node, "outputs") or names.is_temporary(written):
        return None
    table = names.resolve_with_selector(written).get()
    if not table.lake_format:
        raise unsupported(f"{verb} on {table.name}", "It is no Iceberg or Delta table.")
    job_setup.require_extension(table.lake_format, f"{verb} on {table.name}")
    return commits.enter_context(lakes.write_target(table, {}))


def _is_lake_path(node: exp.Table, direction: Direction) -> bool:
    """Tell whether the name is a folder, as in delta.`s3://bucket/folder`. Such a one is checked and recorded."""
    format = node.db.lower()
    if "/" not in node.name or format not in lakes.FORMATS:
        return False
    lakes.require(format)
    if (format, direction) == ("iceberg", "outputs"):
        branches.refuse_branch("a write of Iceberg by path", {})
    storage.record(direction, node.name)
    return True


def as_it_is_now(view: DataFrame) -> DataFrame:
    """Sail looks a view up whenever a frame is computed, and by then the script may have replaced it."""
    if current().engine != "sail":
        return view
    return frames.session().table(_new_view(view))


def _new_view(frame: DataFrame) -> str:
    name = f"{VIEW_PREFIX}{next(_view_numbers)}"
    frame.createOrReplaceTempView(name)
    return name
