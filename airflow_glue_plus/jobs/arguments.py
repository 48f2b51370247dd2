"""Job arguments: from what users write to the map of strings that Glue takes.

Two kinds of argument hold several values, and so merge value by value: lists such as ``--extra-jars``, which are joined
by commas, and ``--conf``, which holds all Spark settings as ``a=1 --conf b=2``.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from airflow_glue_plus.jobs.libraries.entries import REQUIREMENTS_NAME, is_requirements_file, is_wheel
from airflow_glue_plus.jobs.libraries.placement import check_uploaded
from airflow_glue_plus.jobs.option_places import LIST_ARGUMENTS, MODULE_ARGUMENTS
from airflow_glue_plus.options.descriptions import FrozenDict, holds_pending, is_pending, mapping, optional, plain
from airflow_glue_plus.options.sensitive import is_secret

MARKER = "--glue_plus_marker"  # the argument by which a task finds its own run
RESULT_PLACE = "--glue_plus_result"  # the S3 URI at which a run leaves what it reports
RESERVED = ("--debug", "--mode", "--JOB_NAME", "--endpoint", MARKER, RESULT_PLACE)
SIZE_LIMIT = 260_000  # bytes, for all names and values together
CONF = "--conf"
EXTENSIONS = "spark.sql.extensions"
_WITHOUT_DASHES = ("library-set",)
_ON_WHEN_PRESENT = ("--enable-metrics",)  # any value turns these on, so "false" must leave them out
SECRET_ADVICE = (
    "Glue shows arguments in its console and logs. Keep the value in Secrets Manager, and pass the secret's name "
    "in an argument that ends in _name, _id or _arn"
)


def argument_name(name: str) -> str:
    """Return the name as Glue wants it: with two dashes, save for the few that take none."""
    bare = name.lstrip("-")
    return bare if bare in _WITHOUT_DASHES else f"--{bare}"


def argument_text(value: object) -> str:
    """Return the string that a script gets for a value. Lists and dicts become JSON."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return json.dumps(dict(value), default=argument_text)
    if isinstance(value, list | tuple):
        return json.dumps(value, default=argument_text)
    if isinstance(value, date | time):
        return value.isoformat()
    value = plain(value)
    if isinstance(value, str | int | float | Decimal | UUID | os.PathLike) or is_pending(value):
        return str(value)
    raise ValueError(f"must be text, a number, a boolean, a date, a list or a dict, not a {type(value).__name__}")


def is_false(value: object) -> bool:
    """Tell whether an argument's value is False, or that word in any letter case."""
    return argument_text(value).lower() == "false"


def _check_value(value: object) -> object:
    """Accept None and whatever has a text. The value keeps its type, from which ``job_params`` types its field."""
    if value is None:
        return None
    try:
        argument_text(value)
    except (TypeError, RecursionError) as error:
        raise ValueError(f"cannot be written as JSON: {error}") from None
    return value


def refuse_secret(name: str, value: object) -> None:
    """Raise ``ValueError`` if an argument or a setting is a secret."""
    if value is not None and is_secret(name, _text_or_template(value)):
        raise ValueError(f"{name!r} looks like a secret. {SECRET_ADVICE}")


def _text_or_template(value: object) -> str:
    """Return a value's text. Another task's output, or a param, has none yet, and is judged as a template is."""
    if is_pending(value) and not isinstance(value, str):
        return "{{ ... }}"
    return argument_text(value)


def check_arguments(value: object) -> FrozenDict[Any]:
    """Give names their dashes, and refuse names and values that Glue cannot take."""
    checked: dict[str, Any] = {}
    for given, item in mapping(_check_value)(value).items():
        name = argument_name(given)
        if not re.fullmatch(r"(--)?[^\s=]+", name) or name == "--":
            raise ValueError(f"{given!r} is not a name: it must not be empty, or hold a space or '='")
        if name in RESERVED:
            raise ValueError(f"{given!r} is reserved. These names cannot be set: {', '.join(RESERVED)}")
        if name in checked:
            raise ValueError(f"has {name!r} twice, with and without its dashes")
        refuse_secret(name, item)
        if name in LIST_ARGUMENTS and not holds_pending(item):
            check_uploaded(name, list_items(item))
        checked[name] = item
    return FrozenDict(checked)


def check_spark_conf(value: object) -> FrozenDict[str | None]:
    """Refuse settings that would not come back as they are from the one ``--conf`` string."""
    checked = mapping(optional(argument_text))(value)
    for key, item in checked.items():
        if not re.fullmatch(r"[^\s=]+", key):
            raise ValueError(f"{key!r} is not the name of a Spark setting")
        if re.search(r"\s--conf(\s|$)", str(item)):
            raise ValueError(f"{key!r} holds '--conf'; give each setting a key of its own")
        refuse_secret(key, item)
    return FrozenDict(checked)


def merge_arguments(*layers: Mapping[str, Any]) -> dict[str, str]:
    """Merge the layers into strings; later ones win, None removes a name, and ``--conf`` merges setting by setting."""
    merged: dict[str, str] = {}
    for layer in layers:
        for name, value in layer.items():
            if value is None or (name in _ON_WHEN_PRESENT and is_false(value)):
                merged.pop(name, None)
            elif name == CONF and CONF in merged:
                settings = merge_settings(conf_settings(merged[CONF]), conf_settings(value))
                merged |= conf_argument(settings)
            elif name in LIST_ARGUMENTS and isinstance(value, list | tuple):
                merged[name] = ",".join(list_items(value))
            else:
                merged[name] = argument_text(value)
    return merged


def list_items(value: object) -> list[str]:
    """Return the items of an argument such as ``--extra-jars``, given as a list or as text with commas."""
    if value is None:
        return []
    if isinstance(value, list | tuple):
        return [argument_text(item) for item in value]
    # In "a>=1,<2" the comma is inside one requirement.
    items = re.split(r",(?!\s*[<>=!~])", argument_text(value))
    return [item.strip() for item in items if item.strip()]


def join_lists(*lists: object) -> str:
    """Return the items of all the lists, each once, as one argument."""
    items = [item for value in lists for item in list_items(value)]
    return ",".join(dict.fromkeys(items))


def item_name(argument: str, item: str) -> str:
    """Return a library's bare name: pyarrow for ``PyArrow==21`` or its wheel, and x.zip for ``s3://bucket/x.zip``."""
    file = item.rstrip("/").rpartition("/")[2]
    if argument in MODULE_ARGUMENTS and is_requirements_file(item):
        return REQUIREMENTS_NAME  # a job has only one, whatever it is called
    if is_wheel(item):
        package = file.partition("-")[0]
    elif argument in MODULE_ARGUMENTS and "://" not in item:
        package = re.split(r"[^\w.-]", item)[0]
    else:
        return file
    return package.lower().replace("_", "-")


def items_not_in(argument: str, items: Iterable[str], others: Iterable[str]) -> list[str]:
    """Return the items of a list argument that ``others`` lacks. Another version of a library counts as having it."""
    names = {item_name(argument, other) for other in others}
    return [item for item in items if item_name(argument, item) not in names]


def merge_settings(*layers: Mapping[str, str | None]) -> dict[str, str]:
    """Merge Spark settings; later ones win, None removes one, and ``spark.sql.extensions`` add up."""
    merged: dict[str, str] = {}
    for layer in layers:
        for key, value in layer.items():
            if value is None:
                merged.pop(key, None)
            elif key == EXTENSIONS:
                merged[key] = join_lists(merged.get(key), value)
            else:
                merged[key] = value
    return merged


def conf_argument(settings: Mapping[str, str | None]) -> dict[str, str]:
    """Return the one argument that holds all Spark settings, or nothing when there are none."""
    pairs = [f"{key}={value}" for key, value in settings.items() if value is not None]
    return {CONF: " --conf ".join(pairs)} if pairs else {}


def conf_settings(conf: object) -> dict[str, str]:
    """Return the settings in a value of ``--conf``, such as ``a=1 --conf b=2``."""
    if conf is None:
        return {}
    settings = {}
    for setting in re.split(r"(?:^|\s+)--conf\s+", argument_text(conf).strip()):
        if setting:
            key, _, value = setting.partition("=")
            settings[key] = value
    return settings


def size_problem(arguments: Mapping[str, str]) -> str | None:
    """Say why the arguments are too large for Glue, if they are."""
    sizes = {name: len(name.encode()) + len(value.encode()) for name, value in arguments.items()}
    total = sum(sizes.values())
    if total <= SIZE_LIMIT:
        return None
    largest = max(sizes, key=lambda name: sizes[name])
    return f"take {total:,} bytes, over Glue's {SIZE_LIMIT:,}. Put the value of {largest} in S3 and pass its URI"
