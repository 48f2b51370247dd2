"""CREATE TABLE and INSERT.

Only a statement's head is parsed. Its query, if it has one, goes to the engine as it was written.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

import sqlglot
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from sqlglot import TokenType, exp

from ..data import types
from ..job_setup import SESSION_CATALOG
from ..run import unsupported
from . import names, saving

if TYPE_CHECKING:
    from sqlglot.tokenizer_core import Token

RunQuery = Callable[[str], DataFrame]
QUERY_STARTS = (TokenType.SELECT, TokenType.VALUES, TokenType.WITH)
SERDE_OPTIONS = {"separatorChar": "sep", "field.delim": "sep", "quoteChar": "quote", "escapeChar": "escape"}


class _Statement(NamedTuple):
    tree: exp.Expr  # the head
    table: exp.Table
    columns: list[exp.Expr]  # those listed after the table
    query: str


def split(text: str) -> tuple[str, str]:
    """Split a statement into its head and its query, which may be empty. A leading WITH belongs to the query.

    ``WITH a AS (...) INSERT INTO t SELECT * FROM a`` gives ``INSERT INTO t`` and ``WITH a AS (...) SELECT * FROM a``.
    """
    tokens = sqlglot.tokenize(text, dialect="spark")
    depth = 0
    head_start = None
    for token, following in zip(tokens, [*tokens[1:], tokens[-1]], strict=True):
        kind = token.token_type
        if depth == 0 and head_start is None:
            if kind == TokenType.MERGE:  # it has an INSERT of its own
                break
            if kind in (TokenType.CREATE, TokenType.INSERT):
                head_start = token.start
        elif depth == 0 and _starts_query(token, following):
            return text[head_start : token.start], text[:head_start] + text[token.start :]
        if kind == TokenType.L_PAREN:
            depth += 1
        elif kind == TokenType.R_PAREN:
            depth -= 1
    return text, ""


def _starts_query(token: Token, following: Token) -> bool:
    if token.token_type == TokenType.L_PAREN:
        return following.token_type in QUERY_STARTS
    return token.token_type in QUERY_STARTS and following.text.upper() != "SERDEPROPERTIES"  # not that WITH


def _parse(text: str) -> _Statement:
    head, query = split(text)
    parsable = f"{head} SELECT 1" if query else head
    try:
        tree = sqlglot.parse_one(parsable, dialect="spark")
    except sqlglot.errors.SqlglotError:
        tree = exp.Command()
    table = tree.this
    columns = []
    if isinstance(table, exp.Schema):
        columns = list(table.expressions)
        table = table.this
    if not isinstance(table, exp.Table) or tree.find(exp.LikeProperty):
        raise unsupported(f"this form of statement: {' '.join(head.split())[:200]}")
    return _Statement(tree, table, columns, query)


def _written_name(table: exp.Table) -> str:
    return ".".join(part.sql("spark") for part in table.parts)


def create_table(text: str, run: RunQuery) -> None:
    tree, table, columns, query = _parse(text)
    name = names.resolve(_written_name(table))
    new = _new_table(tree, in_iceberg_catalog=name.catalog != SESSION_CATALOG)
    partitioning = tree.find(exp.PartitionedByProperty)
    if partitioning:
        for key in partitioning.this.expressions:
            if isinstance(key, exp.ColumnDef):  # Hive's syntax declares the column here.
                columns.append(key)
            is_name = isinstance(key, exp.ColumnDef | exp.Identifier)
            new.keys.append(key.name if is_name else key.sql("spark"))

    if tree.args.get("replace"):
        mode = "overwrite"
    elif tree.args.get("exists"):
        mode = "ignore"
    else:
        mode = "error"
    if mode == "ignore" and name.find():
        return
    if query:
        saving.save(run(query), name, mode, new)
        return
    declared = {}
    for column in columns:
        if isinstance(column, exp.ColumnDef) and column.kind:
            declared[column.name] = column.kind.sql("spark")
    saving.check(name, new)
    saving.make_room(name, mode)
    saving.create(name, types.struct_of(declared) if declared else None, new)


def _new_table(tree: exp.Expr, *, in_iceberg_catalog: bool) -> saving.NewTable:
    """Return how a CREATE TABLE wants its table stored, apart from the partition keys."""
    stored_as = tree.find(exp.FileFormatProperty)  # STORED AS or USING
    format = "textfile"
    if stored_as and stored_as.name:
        format = stored_as.name.lower()
    options = {name.lower(): value for name, value in _pairs(tree.find(exp.OptionsProperty)).items()}
    properties = _pairs(tree.args.get("properties"))
    if properties.get("table_type", "").lower() == "iceberg" or (in_iceberg_catalog and not stored_as):
        format = "iceberg"
    elif format in ("textfile", "hive"):
        format = _serde_format(tree)
        options |= _serde_options(tree)
    options = {name: value for name, value in options.items() if value}
    location = tree.find(exp.LocationProperty)
    return saving.NewTable(
        format=format,
        location=location.name if location else options.pop("path", None) or properties.pop("location", None),
        options=options,
        properties=properties,
        by_hive=not stored_as or bool(stored_as.args.get("hive_format")),
    )


def _serde_format(tree: exp.Expr) -> str:
    serde = tree.find(exp.RowFormatSerdeProperty)
    for format in ("json", "parquet", "orc"):
        if serde and format in serde.name.lower():
            return format
    return "csv"


def _serde_options(tree: exp.Expr) -> dict[str, str]:
    """Return the writer's options that a ROW FORMAT stands for. With none, Hive separates fields by Ctrl+A."""
    options = {"sep": "," if tree.find(exp.RowFormatSerdeProperty) else "\1"}
    delimited = tree.find(exp.RowFormatDelimitedProperty)
    if delimited and delimited.text("fields"):
        options["sep"] = delimited.text("fields")
    for name, value in _pairs(tree.find(exp.SerdeProperties)).items():
        if name in SERDE_OPTIONS:
            options[SERDE_OPTIONS[name]] = value
    return options


def _pairs(clause: exp.Expr | Literal[False] | None) -> dict[str, str]:
    """Return the plain ``name = value`` items of a clause. Subclasses of ``Property`` are other clauses."""
    if not clause:  # sqlglot gives False or None
        return {}
    pairs = {}
    for item in clause.expressions:
        if type(item) is exp.Property:
            value = item.args["value"]
            pairs[item.name] = value.name or value.sql()
    return pairs


def insert(text: str, run: RunQuery) -> None:
    tree, target, columns, query = _parse(text)
    if "/" in target.name or not query or tree.args.get("where"):  # The last is REPLACE WHERE.
        raise unsupported(f"this form of INSERT: {' '.join(text.split())[:200]}")
    table = names.resolve_with_selector(_written_name(target)).get()
    frame = run(query)
    static = _static_partition(target.args.get("partition") or tree.args.get("partition"))
    if tree.args.get("by_name"):
        filled = frame.columns
    elif columns:
        filled = [column.name for column in columns]
    else:
        filled = [name for name in saving.schema_of(table).names if name.lower() not in static]
    constants = [F.lit(value).cast("string").alias(f"#{key}") for key, value in static.items()]
    rows = saving.by_position(frame.select("*", *constants), table, [*filled, *static])

    if not tree.args.get("overwrite"):
        saving.insert(rows, table, "nothing", {})
    elif static and not table.lake_format and len(static) == len(table.keys):
        # The one partition is emptied, even if no row comes.
        saving.insert(rows, table, "everything", {}, within=static)
    else:
        saving.insert(rows, table, saving.overwrite_scope(table), {}, within=static)


def _static_partition(clause: exp.Expr | Literal[False] | None) -> dict[str, str | None]:
    """Return the keys that a PARTITION clause gives a value: only ``year`` in ``PARTITION (year = 2024, month)``."""
    if not clause:  # sqlglot gives False or None
        return {}
    values = {}
    for item in clause.expressions:
        if isinstance(item, exp.EQ):
            values[item.this.name.lower()] = None if isinstance(item.expression, exp.Null) else item.expression.name
    return values
