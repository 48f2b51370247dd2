"""Column expressions built with ``pyspark.sql.functions``, windows and the methods of a column.

``F.concat_ws("-", "year", F.col("month")).alias("period")`` gives an expression named ``period`` that transforms
``year`` and ``month``. What a function computes doesn't matter: only which of its strings are column names, and whether
it aggregates.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from airflow_glue_plus.lineage.io.unknown_code import report_unknown_functions
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.sql.scripts import sql_expression
from airflow_glue_plus.lineage.values.columns import (
    as_column,
    as_columns,
    as_list,
    expressions_in,
    field_names,
    field_of,
)
from airflow_glue_plus.lineage.values.frame import ColumnExpression
from airflow_glue_plus.lineage.values.holes import DATA, is_known_text
from airflow_glue_plus.lineage.values.kinds import (
    Bound,
    Builtin,
    Choice,
    Function,
    Instance,
    Items,
    Method,
    Unknown,
    Value,
    is_loose,
    words,
)
from airflow_glue_plus.lineage.values.origins import AGGREGATION, TRANSFORMATION
from airflow_glue_plus.lineage.values.text import as_text

#: Which string arguments of a function are column names. For any other function, only the first is.
_COLUMN_NAME_POSITIONS = {
    **dict.fromkeys(words("lit when typedLit"), slice(0)),
    **dict.fromkeys(words("concat_ws date_trunc format_string printf"), slice(1, None)),
    **dict.fromkeys(
        words(
            "datediff date_diff date_add date_sub add_months months_between corr covar_pop covar_samp pow atan2 "
            "max_by min_by levenshtein"
        ),
        slice(2),
    ),
    **dict.fromkeys(
        words(
            "concat coalesce greatest least struct array create_map hash xxhash64 countDistinct count_distinct nanvl "
            "nvl nvl2 ifnull nullif arrays_zip array_union array_except array_intersect make_date map_from_arrays "
            "map_concat try_divide partitionBy orderBy"
        ),
        slice(None),
    ),
}
_AGGREGATES = words(
    "sum avg mean min max count countDistinct count_distinct approx_count_distinct sumDistinct sum_distinct "
    "first last collect_list collect_set stddev stddev_pop stddev_samp variance var_pop var_samp percentile "
    "percentile_approx median mode corr covar_pop covar_samp max_by min_by any_value count_if bool_and "
    "bool_or skewness kurtosis"
)
#: Functions whose column, without an alias, Spark names ``function(argument)``.
_NAMED_AFTER_CALL = words(
    "sum avg mean min max count first last collect_list collect_set year month to_date lower upper"
)
#: The columns that a function makes, without an alias.
_DEFAULT_NAMES = {
    "window": ("window",),
    "explode": ("col",),
    "explode_outer": ("col",),
    "posexplode": ("pos", "col"),
    "posexplode_outer": ("pos", "col"),
}
_CASTS = frozenset({"cast", "astype", "try_cast"})


def call_spark_function(machine: Machine, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Return the result of a member of ``pyspark.sql.functions`` or of ``Window``."""
    given = [*args, *kwargs.values()]
    if name in ("udf", "pandas_udf"):
        return _udf(machine, given)
    if name == "broadcast" and args:
        return args[0]
    if name in ("col", "column") and given:
        return as_column(given[0])
    if name == "expr" and given:
        return as_column(machine.map_choices(lambda sql: sql_expression(machine, as_text(sql)), given[0]))

    operands = _columns_named_in(args[_COLUMN_NAME_POSITIONS.get(name, slice(1))]) + expressions_in(given)
    result = ColumnExpression.combining(operands, _derivation_by(name))
    if name in _NAMED_AFTER_CALL and len(args) == len(operands) == 1 and is_known_text(operands[0].name):
        return replace(result, name=name_after_call(name, operands[0].name))
    if name in _DEFAULT_NAMES:
        return replace(result, name=_DEFAULT_NAMES[name][0], more_names=_DEFAULT_NAMES[name][1:])
    return result


def name_after_call(function: str, argument: str | None) -> str:
    """Return the name that Spark gives a column without an alias, such as ``avg(price)`` for ``mean("price")``."""
    if function == "mean":
        function = "avg"
    return f"{function}({argument})"


def _columns_named_in(args: list[Value]) -> list[ColumnExpression]:
    items = [item for value in args for item in as_list(value)]
    return [as_column(item) for item in items if isinstance(item, str | Choice) and item != "*"]


def _derivation_by(function: str) -> int:
    return AGGREGATION if function in _AGGREGATES else TRANSFORMATION


def _udf(machine: Machine, given: list[Value]) -> Builtin:
    """Return a user-defined function. All its arguments count for its result, whatever its body does with them."""
    not_yet_followed = list(given)

    def call(args: list[Value], kwargs: dict[str, Value]) -> Value:
        if args and isinstance(args[0], Function):  # @udf("string") is called once more, with the function.
            return _udf(machine, args)
        follow_for_each_value(machine, not_yet_followed)
        not_yet_followed.clear()
        return ColumnExpression.combining(as_columns(args))

    return Builtin(call)


def follow_for_each_value(machine: Machine, given: list[Value]) -> None:
    """Follow the functions among these arguments, which get a column's values, for what they read and write."""
    report_unknown_functions(machine, given)
    for function in given:
        if isinstance(function, Function | Bound):
            machine.maybe(partial(machine.call, function, [Unknown(DATA)]))


def column_attribute(column: ColumnExpression, name: str, called: bool) -> Value:
    """Return ``column.name``: a method, one of pandas' accessors, or a struct's field."""
    if called:
        return Method(column, name)
    if name in ("str", "values"):
        return column
    if name == "dt":
        return ColumnExpression.combining([column])
    return field_of(column, name)


def call_column_method(
    machine: Machine, column: ColumnExpression, name: str, args: list[Value], kwargs: dict[str, Value]
) -> Value:
    """Return the result of a method of a Spark column, a window or a pandas series."""
    if name in ("alias", "name", "as") and args:
        return replace(column, name=as_text(args[0]), more_names=tuple(map(as_text, args[1:])))
    if name in ("getField", "getItem") and args and is_known_text(args[0]):
        return field_of(column, args[0])
    if name in ("apply", "map", "transform"):
        follow_for_each_value(machine, args[:1])
    operands = [column, *expressions_in([*args, *kwargs.values()])]
    if name in ("partitionBy", "orderBy"):  # The only methods whose strings are column names.
        operands.append(call_spark_function(machine, name, args, kwargs))
    result = ColumnExpression.combining(operands, _derivation_by(name))
    if name in _CASTS:
        return replace(result, name=column.name)
    return result


def struct_type(fields: Value = (), *_: Value) -> Instance:
    """Return a ``StructType``, of which only the names are kept. ``field_names`` reads them."""
    struct = Instance({"fields": Items(as_list(fields), is_loose(fields))})

    def add(args: list[Value], kwargs: dict[str, Value]) -> Instance:
        if args:
            added = args[0] if isinstance(args[0], Instance) else Instance({"name": args[0]})
            struct.names["fields"] += [added]
        return struct

    def names(args: list[Value], kwargs: dict[str, Value]) -> Value:
        return Items(field_names(struct)) or Unknown()

    struct.names |= {"add": Builtin(add), "fieldNames": Builtin(names)}
    return struct
