"""From the syntax tree of a query to the frame that it returns. Scripts and catalog views both use it.

::

    WITH paid AS (SELECT * FROM orders WHERE paid)
    SELECT c.name, sum(p.amount) AS total FROM paid p JOIN customers c USING (customer) GROUP BY 1

gives a frame with two inputs, in which ``name`` is ``customers.name`` and ``total`` aggregates ``orders.amount``.
Each clause is one of the operations of ``Frame``, so it needs no schemas, and uses those that it has.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol

from sqlglot import exp

from airflow_glue_plus.lineage.model import Dataset
from airflow_glue_plus.lineage.sql.pivots import pivoted
from airflow_glue_plus.lineage.values.frame import ColumnExpression, Frame, FrameColumn, NameReference
from airflow_glue_plus.lineage.values.origins import (
    AGGREGATION,
    IDENTITY,
    TRANSFORMATION,
    ColumnOrigin,
    Origins,
    derived,
)

#: The frames of the common table expressions in scope, by name in lower case.
Ctes = Mapping[str, Frame]

#: Words that some dialects' grammars leave as columns.
_NOT_COLUMNS = frozenset({"sysdate", "systimestamp", "rownum", "current_user", "default"})
#: Engines in which a common table expression may refer to itself without the word RECURSIVE.
_ALWAYS_RECURSIVE = ("mssql", "oracle")
#: sqlglot counts these as aggregates, but each gives a value for one row.
_NOT_AGGREGATES = (exp.Lag, exp.Lead, exp.Rank, exp.DenseRank)


class TableNamespace(Protocol):
    """What a query needs to know of its surroundings."""

    @property
    def engine(self) -> str:
        """The engine that runs the query, such as "spark" or "postgres"."""

    def read(self, parts: list[str]) -> Frame:
        """Return the rows of the table whose name has these dotted parts."""

    def restore_holes(self, text: str) -> str:
        """Return a name as it was before its SQL was made fit for parsing."""


class QueryTracer:
    """Traces the queries of one statement. ``outer`` is always the rows that a correlated subquery can refer to.

    :param assume_same_names: What to do with ``SELECT a FROM x UNION SELECT * FROM y`` without the schema of ``y``:
        take its first column to be called ``a`` too, or else give ``y`` no edge.
    """

    def __init__(self, namespace: TableNamespace, assume_same_names: bool = True) -> None:
        self.namespace = namespace
        self._assume_same_names = assume_same_names
        #: What the subqueries inside the current SELECT's expressions have read.
        self.subquery_inputs: set[Dataset] = set()

    def table_name(self, table: exp.Table) -> list[str]:
        """Return the parts of a table's name."""
        parts = [self.namespace.restore_holes(part.name) for part in table.parts]
        if table.this and table.this.args.get("temporary"):
            return [f"#{parts[-1]}"]  # sqlglot takes the "#" off SQL Server's temporary tables.
        return parts

    def ctes_of(self, node: exp.Expr, ctes: Ctes) -> Ctes:
        """Return the common table expressions in scope, with those that a node's ``WITH`` adds."""
        clause = node.args.get("with_")
        if not clause:
            return ctes
        is_recursive = clause.args.get("recursive") or self.namespace.engine in _ALWAYS_RECURSIVE
        for cte in clause.expressions:
            name = cte.alias.lower()
            if is_recursive:  # Its own name is then no table.
                ctes = {**ctes, name: Frame(tuple(map(FrameColumn, cte.alias_column_names)))}
            frame = self.query(cte.this, ctes)
            if cte.alias_column_names:
                frame = frame.renamed_by_position(cte.alias_column_names)
            ctes = {**ctes, name: frame}
        return ctes

    def query(self, node: exp.Expr, ctes: Ctes, outer: Frame | None = None) -> Frame:
        """Return the rows of any query."""
        ctes = self.ctes_of(node, ctes)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, ctes, outer)
        if isinstance(node, exp.Select):
            return self._select(node, ctes, outer)
        if isinstance(node, exp.Subquery | exp.Paren):
            return self.query(node.this, ctes, outer)
        if isinstance(node, exp.Table):
            return self.from_item(node, ctes, outer)
        return Frame.opaque()

    def _set_operation(self, node: exp.Expr, ctes: Ctes, outer: Frame | None) -> Frame:
        # A long union nests to the left. It is unrolled, so that its length costs no stack.
        operations = []
        while isinstance(node, exp.SetOperation):
            operations.append(node)
            node = node.this
        result = self.query(node, ctes, outer)
        for operation in reversed(operations):
            right = self.query(operation.expression, ctes, outer)
            by_name = bool(operation.args.get("by_name"))
            can_match_columns = by_name or self._assume_same_names or _columns_line_up(result, right)
            if isinstance(operation, exp.Union) and can_match_columns:
                result = result.union(right, by_name)
            else:
                result = result.depending_on(right)
        return result

    def from_item(self, node: exp.Expr, ctes: Ctes, outer: Frame | None = None) -> Frame:
        """Return the rows of one item of a FROM clause, with the joins that hang on it."""
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            frame = self._table(node, ctes)
        elif isinstance(node, exp.Subquery) or isinstance(node.this, exp.Subquery):
            frame = self.query(node.this, ctes, outer)
        else:
            return self._generated_rows(node, ctes, outer or Frame())
        if node.alias_column_names:
            frame = frame.renamed_by_position(node.alias_column_names)
        if node.alias:
            frame = frame.aliased(node.alias)
        elif isinstance(node, exp.Table) and node.name:
            frame = frame.aliased(node.name)
        for pivot in node.args.get("pivots") or ():
            frame = pivoted(frame, pivot, partial(self.origins, rows=frame, ctes=ctes))
        return self.with_joins(frame, node, ctes)

    def _table(self, table: exp.Table, ctes: Ctes) -> Frame:
        parts = self.table_name(table)
        if len(parts) == 1 and parts[0].lower() in ctes:
            return ctes[parts[0].lower()]
        return self.namespace.read(parts)

    def _generated_rows(self, node: exp.Expr, ctes: Ctes, outer: Frame) -> Frame:
        """Return the rows of VALUES, UNNEST, LATERAL VIEW or a table function."""
        origins = self.origins(node, outer, ctes)
        names = node.alias_column_names or [node.alias, "col"]
        if isinstance(ordinality := node.args.get("offset"), exp.Identifier):  # sqlglot keeps this name apart.
            names = [*names, ordinality.name]
        return Frame(tuple(FrameColumn(name, origins) for name in names)).aliased(node.alias)

    def with_joins(self, frame: Frame, node: exp.Expr, ctes: Ctes) -> Frame:
        """Return the frame after a node's joins and lateral views."""
        for join in node.args.get("joins") or ():
            right = self.from_item(join.this, ctes, frame)
            if condition := join.args.get("on"):
                self.origins(condition, frame.join(right), ctes)  # It shows which side has which columns.
            keys = [key.name for key in join.args.get("using") or ()]
            how = join.kind if join.kind in ("SEMI", "ANTI") else join.side
            frame = frame.join(right, keys, how)
        for lateral in node.args.get("laterals") or ():
            frame = frame.join(self.from_item(lateral, ctes, frame))
        return frame

    def _select(self, select: exp.Select, ctes: Ctes, outer: Frame | None) -> Frame:
        inputs_around = self.subquery_inputs
        self.subquery_inputs = set()
        rows = Frame()
        if from_clause := select.args.get("from_"):
            rows = self.from_item(from_clause.this, ctes, outer)
        rows = self.with_joins(rows, select, ctes)
        if outer:
            rows = replace(rows, aliases={**outer.aliases, **rows.aliases})

        aliases: dict[str, Origins] = {}
        selected = []
        for projection in select.expressions:
            expression = self.expression(projection, rows, ctes)
            if expression.name == "*":
                selected.append(_expand_star(projection, expression, rows))
                continue
            origins = _resolve_in_select(expression, rows, aliases, outer)
            selected.append(replace(expression, references=frozenset(), origins=origins))
            if isinstance(projection, exp.Alias):
                aliases[projection.alias.lower()] = origins
        # A filter gives no column, but it shows that columns exist, and its subqueries read tables.
        for name in ("where", "having", "qualify"):
            if clause := select.args.get(name):
                _resolve_in_select(self.expression(clause, rows, ctes), rows, aliases, outer)
        # Of these only the subqueries count, since a name in them may be that of a result column.
        for name in ("group", "order", "limit"):
            if clause := select.args.get(name):
                self.expression(clause, rows, ctes)

        result = rows.select(selected)
        result = replace(result, aliases={}, inputs=result.inputs | self.subquery_inputs, flavor="spark")
        self.subquery_inputs = inputs_around
        return result

    def origins(self, node: exp.Expr, rows: Frame, ctes: Ctes) -> Origins:
        """Return the origins of an expression over these rows."""
        return rows.resolve(self.expression(node, rows, ctes))

    def expression(self, node: exp.Expr, rows: Frame, ctes: Ctes) -> ColumnExpression:
        """Return an expression's name and the columns that it mentions. Those of its subqueries are resolved."""
        references: set[NameReference] = set()
        origins: set[ColumnOrigin] = set()
        pending = [(node.this if isinstance(node, exp.Alias) else node, IDENTITY)]
        while pending:
            part, derivation = pending.pop()
            if isinstance(part, exp.Column):
                parts = tuple(self.namespace.restore_holes(name.name) for name in part.parts)
                is_star_in_call = parts[-1] == "*" and derivation != IDENTITY  # count(t.*)
                if not is_star_in_call and not _is_keyword(part, rows):
                    references.add(NameReference(parts, derivation))
            elif isinstance(part, exp.Select | exp.SetOperation):
                subquery = self.query(part, ctes, rows)
                self.subquery_inputs |= subquery.inputs
                for column in subquery.columns:
                    origins |= derived(column.origins, derivation)
            else:
                derivation = max(derivation, _derivation_by(part))
                pending += [(operand, derivation) for operand in part.iter_expressions()]

        names = self._output_names(node)
        name = self.namespace.restore_holes(names[0]) if names else None
        return ColumnExpression(name, frozenset(references), frozenset(origins), more_names=tuple(names[1:]))

    def _output_names(self, node: exp.Expr) -> list[str]:
        """Return the name that a selected expression has, if any. Only a generator has several."""
        if isinstance(node, exp.Aliases):  # posexplode(items) AS (position, item)
            return [alias.name for alias in node.aliases]
        if isinstance(node, exp.Alias | exp.Column | exp.Star | exp.Dot):
            return [node.output_name]
        if not isinstance(node.this, exp.Column):
            return []
        if isinstance(node, exp.Cast):
            return [node.this.output_name]
        if isinstance(node, exp.Sum | exp.Avg | exp.Min | exp.Max | exp.Count) and self.namespace.engine == "spark":
            return [f"{node.key}({node.this.name})"]
        return []


def _columns_line_up(left: Frame, right: Frame) -> bool:
    """Tell whether both sides of a union list all their columns, or both have a star and the same names beside it."""
    if left.unnamed and right.unnamed:
        return list(left.by_key) == list(right.by_key)
    return not left.unnamed and not right.unnamed


def _is_keyword(column: exp.Column, rows: Frame) -> bool:
    """Tell whether a name such as ``rownum`` is SQL's own, and not a column that happens to be called so."""
    key = column.name.lower()
    return key in _NOT_COLUMNS and not column.this.args.get("quoted") and not rows.is_known_to_have(key)


def _derivation_by(node: exp.Expr) -> int:
    """Return what a node does to the values of its operands."""
    if isinstance(node, exp.Paren | exp.Subquery):
        return IDENTITY
    if isinstance(node, exp.AggFunc) and not isinstance(node, _NOT_AGGREGATES):
        return AGGREGATION
    return TRANSFORMATION


def _expand_star(projection: exp.Expr, expression: ColumnExpression, rows: Frame) -> ColumnExpression:
    """Return what ``*``, ``t.*`` or ``* EXCEPT (a)`` selects."""
    star = projection if isinstance(projection, exp.Star) else projection.this
    left_out = [column.name for column in star.args.get("except_") or ()]
    return ColumnExpression(star=rows.select([expression]).without(left_out))


def _resolve_in_select(
    expression: ColumnExpression, rows: Frame, aliases: Mapping[str, Origins], outer: Frame | None
) -> Origins:
    """Return the origins of an expression in a SELECT.

    A name means an earlier alias of the same SELECT, unless the rows are known to have such a column. If they are known
    not to have it, it means a column of the query around.
    """
    origins = expression.origins
    to_rows = set()
    for reference in expression.references:
        key = ".".join(reference.parts).lower()
        if key in aliases and not rows.is_known_to_have(key):
            origins |= derived(aliases[key], reference.derivation)
        elif outer and len(reference.parts) == 1 and not rows.unnamed and key not in rows.by_key:
            origins |= derived(outer.find(reference.parts[0]), reference.derivation)
        else:
            to_rows.add(reference)
    return rows.resolve(ColumnExpression(references=frozenset(to_rows), origins=origins))
