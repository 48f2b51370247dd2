"""The checks of a gate's options, which ``QualityGate`` declares and other quality tasks share.

They are checks as ``options/descriptions.py`` defines them: each returns the value in its one stored form, or raises
``ValueError`` with the rest of a sentence that starts with the option's name.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, tzinfo
from typing import Any, Literal, TypeVar, get_args

from pydantic import ByteSize, TypeAdapter, ValidationError

from airflow_glue_plus.dqdl.mistakes import did_you_mean
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.options.descriptions import Check, FrozenDict, is_blank, is_pending
from airflow_glue_plus.paths.s3 import S3Uri, has_s3_scheme, is_s3_uri, s3_folder

T = TypeVar("T")

Engine = Literal["glue", "worker"]
OnFailure = Literal["fail", "skip", "warn", "branch"]
Composites = Literal["column", "row"]
Notifier = Callable[[Any], object]
"""An Airflow notifier, or a function of the task's context."""
Notifiers = Notifier | Sequence[Notifier]

PRIMARY = "primary"
"""The alias by which rules know the table under test."""
DEFAULT_MEMORY = 1_000_000_000
LEAST_MEMORY = 800_000_000
_TABLE_NAME = re.compile(r"[^.\s/]+\.[^\s/]+")


def checked(option: str, value: object, check: Callable[[Any], T]) -> T:
    """Apply a check outside a description, and refuse a wrong value by the name of its option."""
    try:
        return check(value)
    except ValueError as problem:
        raise InputError(f"{option} {as_sentence(str(problem))}") from None


def as_sentence(text: str) -> str:
    """End a check's complaint with a full stop, unless it ends with a question."""
    return text if text.endswith("?") else f"{text}."


def unless_blank(check: Check = lambda value: value) -> Check:
    """Also accept what a template makes of a param that is not set, as None."""
    return lambda value: None if is_blank(value) else check(value)


def choice(literal: Any) -> Check:
    """Accept exactly one of the values of a ``Literal`` type, and suggest the nearest for any other."""
    allowed = get_args(literal)

    def check(value: object) -> object:
        if value in allowed:
            return value
        problem = f"must be one of {', '.join(map(repr, allowed))}, not {value!r}"
        suggestion = did_you_mean(str(value), allowed)
        raise ValueError(f"{problem}. {suggestion}" if suggestion else problem)

    return check


def table_name(value: object) -> str:
    """Accept ``database.table``."""
    if not isinstance(value, str) or not _TABLE_NAME.fullmatch(value):
        raise ValueError(f"must be named as 'database.table', not {value!r}")
    return value


def split_table(table: str) -> tuple[str, str]:
    """Return the two parts of ``database.table``, and refuse any other text."""
    database, name = checked("A table", table, table_name).split(".", 1)
    return database, name


def tables_by_alias(value: object) -> FrozenDict[Any]:
    """Accept ``{"alias": "database.table"}``, in which a table may be a template."""
    if not isinstance(value, Mapping) or PRIMARY in value:
        raise ValueError("maps aliases other than 'primary' to tables, as in {'ref': 'database.table'}")
    for table in value.values():
        if not is_pending(table):
            table_name(table)
    return FrozenDict(value)


def share(value: Any) -> float:
    """Accept a number from 0 to 1, or its text."""
    problem = ValueError(f"is a share from 0 to 1, such as 0.9, not {value!r}")
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise problem from None
    if isinstance(value, bool) or not 0 <= number <= 1:
        raise problem
    return number


def logical_date(value: object) -> datetime:
    """Accept a date, a datetime or ISO 8601 text. A day becomes its midnight, without a time zone."""
    try:
        return datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"is a logical date such as '2026-03-01', not {value!r}") from None


def to_moment(baseline_from: date | str | None, zone: tzinfo = UTC) -> datetime | None:
    """Return ``baseline_from`` as a time, which is in ``zone`` unless it names its own."""
    if is_blank(baseline_from):
        return None
    moment = checked("baseline_from", baseline_from, logical_date)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def s3_prefix(value: object) -> str:
    """Accept text that starts with ``s3://``."""
    if not isinstance(value, str) or not has_s3_scheme(value):
        raise ValueError(f"must start with s3://, unlike {value!r}")
    return value


def staging_folder(value: object) -> str:
    """Accept a folder in S3 that is not a whole bucket, and return it with its last slash."""
    uri = s3_prefix(value)
    if not is_s3_uri(uri) or not S3Uri.parse(uri).key.strip("/"):
        raise ValueError(f"must be a folder within a bucket, such as s3://lake/staging/run-1/, not {value!r}")
    # Either is what a template makes of a value that is missing, and the folder would not be this run's.
    if {"", "None"} & set(S3Uri.parse(uri).key.removesuffix("/").split("/")):
        raise ValueError(f"has a part that is empty or None, in {value!r}")
    return s3_folder(uri)


def fixed_folder(location: object) -> str | None:
    """Return the folder that holds every run's: ``s3://lake/staging/`` for ``s3://lake/staging/{{ ds }}/``.

    It is None if a run could name any folder of a bucket, or any bucket.
    """
    if not isinstance(location, str):
        return None
    fixed = re.split(r"\{[{%]", location)[0]
    if fixed != location:
        fixed = fixed.rpartition("/")[0]
    if not is_s3_uri(fixed) or not S3Uri.parse(fixed).key.strip("/"):
        return None
    return s3_folder(fixed)


def runs_folder(location: object) -> str | None:
    """Return the ``fixed_folder`` of a location if only its last part varies, so that it is one table's alone."""
    folder = fixed_folder(location)
    if folder is None:
        return None
    without_templates = re.sub(r"\{[{%].*?[%}]\}", "x", str(location))
    return None if "/" in without_templates.removeprefix(folder).strip("/") else folder


def partition_values(value: object) -> FrozenDict[Any]:
    """Accept ``{"day": "2026-01-05"}``, and return each value as text, unless it is yet to be rendered."""
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise ValueError(f"maps partition keys to values, as in {{'day': '2026-01-05'}}, unlike {value!r}")
    texts = {}
    for key, given in value.items():
        if is_blank(given):
            raise ValueError(f"has no value for {key!r}")
        if is_pending(given):
            texts[key] = given
        elif isinstance(given, bool):
            texts[key] = str(given).lower()
        else:
            texts[key] = str(given)
    return FrozenDict(texts)


def branch_name(value: object) -> str:
    """Accept the name of a branch other than main."""
    if not isinstance(value, str) or is_blank(value) or value == "main":
        raise ValueError(f"must name a branch other than main, not {value!r}")
    return value


def byte_size(value: object) -> int:
    """Accept a number of bytes, or text such as ``512MB`` or ``2GiB``."""
    try:
        return int(TypeAdapter(ByteSize).validate_python(value))
    except ValidationError:
        raise ValueError(f"is a number of bytes, or text such as '512MB', not {value!r}") from None


def memory_size(value: object) -> int:
    """Accept a size that is enough for the worker engine, and return it in bytes."""
    size = byte_size(value)
    if size < LEAST_MEMORY:
        raise ValueError(f"must be at least {LEAST_MEMORY // 10**6}MB, not {value!r}")
    return size


def notifiers(value: Any) -> tuple[Notifier, ...]:
    """Accept None, one notifier or a list of them."""
    if value is None:
        return ()
    several = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(map(callable, several)):
        raise ValueError("takes notifiers, or functions of the task's context")
    return several
