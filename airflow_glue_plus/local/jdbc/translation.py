"""Turns SQL that was written for a database into DuckDB's, with each table under its full name.

For ``jdbc:sqlserver://db;databaseName=shop``, ``SELECT TOP 1 id FROM orders`` becomes
``SELECT id FROM "shop.dbo.orders" AS orders LIMIT 1``.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from airflow_glue_plus.lineage.endpoint import Endpoint
from airflow_glue_plus.local.protocol.replies import ApiError, invalid

# sqlglot's name for each platform's SQL. Any other platform's is read as standard SQL.
DIALECTS = {
    "mssql": "tsql",
    **{name: name for name in ("clickhouse", "mysql", "oracle", "postgres", "redshift", "snowflake", "teradata")},
}
CHANGES = (exp.Alter, exp.Create, exp.Delete, exp.Drop, exp.Insert, exp.Merge, exp.TruncateTable, exp.Update)
# A write is one transaction anyway, every schema exists, and there are no users or statistics.
PASSED_OVER = (exp.Analyze, exp.Commit, exp.EndStatement, exp.Grant, exp.Transaction)
TAKE_ALIASES = (exp.Delete, exp.From, exp.Join, exp.Merge, exp.Update)
MAX_SQL_LENGTH = 1_000_000


@dataclass(frozen=True)
class Translated:
    """One statement in DuckDB's SQL, and the full names of the tables that it reads and changes."""

    sql: str
    read: list[str]
    changed: list[str]


def query(endpoint: Endpoint, text: str) -> Translated:
    """Translate a text that must be one query."""
    trees = _parse(endpoint, text)
    if len(trees) != 1 or not isinstance(trees[0], exp.Query) or trees[0].find(exp.Into, *CHANGES):
        raise invalid("A JDBC read takes a table's name or one query.")
    return _translate(endpoint, trees[0])


def actions(endpoint: Endpoint, text: str) -> list[Translated]:
    """Translate statements that change tables, with semicolons between them."""
    found = []
    for tree in _parse(endpoint, text):
        kind = str(tree.args.get("kind") or "TABLE").upper()
        if isinstance(tree, PASSED_OVER) or (isinstance(tree, exp.Create) and kind == "SCHEMA"):
            continue
        if not isinstance(tree, CHANGES) or kind != "TABLE":
            # Only its first words are shown, as COPY and CREATE USER hold secrets.
            words = [word for word in tree.sql().split()[:2] if word.isalpha()]
            raise _unsupported(f"the statement {' '.join(words)}")
        found.append(_translate(endpoint, tree))
    return found


def table_name(endpoint: Endpoint, text: str) -> str:
    """Return the full name of a table that is written as in a query, such as ``public."Orders"``."""
    try:
        trees = sqlglot.parse(f"SELECT * FROM {text}", dialect=DIALECTS.get(endpoint.platform))
    except (SqlglotError, RecursionError):
        trees = []
    table = trees[0].find(exp.Table) if len(trees) == 1 and trees[0] else None
    # A name is all that there is: no alias, no join and no clause.
    if table is None or table.alias or trees[0] != exp.select("*").from_(table.copy()):
        raise invalid(f"{text!r} is not a table's name. Write it as in SQL, such as public.orders.")
    return _full_name(endpoint, table)


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")


def _parse(endpoint: Endpoint, text: str) -> list[exp.Expr]:
    if len(text) > MAX_SQL_LENGTH:
        raise _unsupported(f"SQL of over {MAX_SQL_LENGTH} characters")
    try:
        return [tree for tree in sqlglot.parse(text, dialect=DIALECTS.get(endpoint.platform)) if tree]
    except sqlglot.ParseError as error:
        problem = error.errors[0] if error.errors else {}
        raise invalid(f"Cannot parse the SQL near {problem.get('highlight')!r}: {problem.get('description')}") from None
    except (SqlglotError, RecursionError):
        raise invalid("Cannot parse the SQL: a quote or a comment is not closed, or it is nested too deeply.") from None


def _translate(endpoint: Endpoint, tree: exp.Expr) -> Translated:
    _mend_short_forms(tree)
    read, changed = _rename_tables(endpoint, tree)
    _keep_integer_division(tree)
    _simplify_new_table(tree)
    try:
        return Translated(tree.sql("duckdb", unsupported_level=ErrorLevel.RAISE), read, changed)
    except SqlglotError as error:
        raise _unsupported(f"this SQL ({error})") from None


def _mend_short_forms(tree: exp.Expr) -> None:
    """Mend what sqlglot misreads: DELETE with no FROM, and in Redshift's MERGE an INSERT that lists no columns."""
    if isinstance(tree, exp.Delete) and not tree.this and len(tree.args["tables"]) == 1:
        tree.set("this", tree.args.pop("tables")[0])
    for clause in tree.find_all(exp.When):
        insert = clause.args["then"]
        call = insert.find(exp.Anonymous)
        if isinstance(insert, exp.Insert) and call and call.name.upper() == "VALUES":
            clause.set("then", exp.Insert(expression=exp.Tuple(expressions=call.expressions)))


def _rename_tables(endpoint: Endpoint, tree: exp.Expr) -> tuple[list[str], list[str]]:
    """Give each table its full name as one identifier. Return the names that are read, and those that are changed."""
    read: list[str] = []
    changed: list[str] = []
    cte_references = _cte_references(tree)
    for table in list(tree.find_all(exp.Table)):
        if id(table) in cte_references:
            continue
        if not isinstance(table.this, exp.Identifier):
            raise _unsupported("a function as a table")
        name = _full_name(_namespace_of(table, tree, endpoint), table)
        if table.find_ancestor(exp.From, exp.Join, exp.LikeProperty) or table.arg_key == "using":
            read.append(name)
        else:
            changed.append(name)
        if not table.alias and isinstance(table.parent, TAKE_ALIASES):
            table.set("alias", exp.TableAlias(this=table.this.copy()))  # Columns may be qualified by the old name.
        table.set("this", exp.to_identifier(name, quoted=True))
        table.set("hints", None)  # such as WITH (NOLOCK)
    for node in tree.find_all(exp.Table, exp.Column):
        node.set("db", None)
        node.set("catalog", None)
    return read, changed


def _keep_integer_division(tree: exp.Expr) -> None:
    """In many databases 7 / 2 is 3, and 7 / 2.0 is 3.5. In DuckDB that operator is //."""
    for division in list(tree.find_all(exp.Div)):
        if division.args.get("typed"):
            division.replace(exp.IntDiv(this=division.this, expression=division.expression))


def _cte_references(tree: exp.Expr) -> set[int]:
    """Return the ids of the nodes that look like tables, and name a query of a WITH clause."""
    found = set()
    for scope in traverse_scope(tree):
        for table in scope.tables:
            if not table.db and table.name.lower() in map(str.lower, scope.cte_sources):
                found.add(id(table))
    return found


def _namespace_of(table: exp.Table, tree: exp.Expr, endpoint: Endpoint) -> Endpoint:
    """Return where a bare name is looked for. The new name in RENAME TO stays in the schema of the old."""
    if isinstance(table.parent, exp.AlterRename) and tree.this.db:
        return replace(endpoint, schema=tree.this.db)
    return endpoint


def _full_name(endpoint: Endpoint, table: exp.Table) -> str:
    return endpoint.qualify([part.name for part in table.parts]).lower()


def _simplify_new_table(tree: exp.Expr) -> None:
    """Make a query of ``CREATE TABLE t (LIKE u)``, and take out what only says how Redshift lays a table out."""
    like = tree.find(exp.LikeProperty)
    if like:
        tree.set("this", tree.find(exp.Table))
        tree.set("properties", None)
        tree.set("expression", exp.select("*").from_(like.this).limit(0))
    layouts = (exp.DistKeyProperty, exp.DistStyleProperty, exp.SortKeyProperty)
    for clause in list(tree.find_all(*layouts)):
        clause.pop()
    for constraint in list(tree.find_all(exp.ColumnConstraint)):
        if isinstance(constraint.kind, exp.EncodeColumnConstraint):
            constraint.pop()


def _unsupported(what: str) -> ApiError:
    return invalid(f"The embedded Glue does not support {what} in a JDBC database.")
