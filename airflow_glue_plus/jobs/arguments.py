"""Job arguments: from what users write to the map of strings that Glue takes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from airflow_glue_plus.descriptions import FrozenDict, is_pending, mapping, plain
from airflow_glue_plus.sensitive import is_secret

MARKER = "--glue_plus_marker"
RESERVED = ("--debug", "--mode", "--JOB_NAME", "--endpoint", MARKER)
SIZE_LIMIT = 260_000
CONF = "--conf"
_WITHOUT_DASHES = ("library-set",)
_ON_WHEN_PRESENT = ("--enable-metrics",)
SECRET_ADVICE = (
    "Glue shows arguments in its console and logs. Keep the value in Secrets Manager, and pass the secret's name "
    "in an argument that ends in _name, _id or _arn"
)


def argument_name(name: str) -> str:
    """Return the name as Glue wants it: with two dashes, save for the few that take none."""
    bare = name.lstrip("-")
    return bare if bare in _WITHOUT_DASHES else f"--{bare}"


def argument_text(value: Any) -> str:
    """Return the string that a script gets for a value. Lists and dicts become JSON."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(dict(value) if isinstance(value, Mapping) else value, default=argument_text)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value := plain(value), str | int | float | Decimal | UUID | os.PathLike) or is_pending(value):
        return str(value)
    raise ValueError(f"must be text, a number, a boolean, a date, a list or a dict, not a {type(value).__name__}")


def _passable(value: Any) -> Any:
    try:
        if value is not None:
            argument_text(value)
    except (TypeError, RecursionError) as error:
        raise ValueError(f"cannot be written as JSON: {error}") from None
    return value


def _refuse_secret(name: str, value: Any) -> None:
    if value is not None and is_secret(name, _text_or_template(value)):
        raise ValueError(f"{name!r} looks like a secret. {SECRET_ADVICE}")


def _text_or_template(value: Any) -> str:
    """Return a value's text. Another task's output, or a param, has none yet."""
    return "{{ ... }}" if is_pending(value) and not isinstance(value, str) else argument_text(value)


def check_arguments(value: Any) -> FrozenDict[Any]:
    """Give names their dashes, and refuse names and values that Glue cannot take."""
    checked: dict[str, Any] = {}
    for given, item in mapping(_passable)(value).items():
        name = argument_name(given)
        if not re.fullmatch(r"(--)?[^\s=]+", name) or name == "--":
            raise ValueError(f"{given!r} is not a name: it must not be empty, or hold a space or '='")
        if name in RESERVED:
            raise ValueError(f"{given!r} is reserved. These names cannot be set: {', '.join(RESERVED)}")
        if name in checked:
            raise ValueError(f"has {name!r} twice, with and without its dashes")
        _refuse_secret(name, item)
        checked[name] = item
    return FrozenDict(checked)


def check_spark_conf(value: Any) -> FrozenDict[str]:
    """Refuse settings that would not come back as they are from the one ``--conf`` string."""
    checked = mapping(argument_text)(value)
    for key, item in checked.items():
        if not re.fullmatch(r"[^\s=]+", key):
            raise ValueError(f"{key!r} is not the name of a Spark setting")
        if re.search(r"\s--conf(\s|$)", str(item)):
            raise ValueError(f"{key!r} holds '--conf'; give each setting a key of its own")
        _refuse_secret(key, item)
    return FrozenDict(checked)


def merge_arguments(*layers: Mapping[str, Any]) -> dict[str, str]:
    """Merge the layers into strings; later ones win, None removes a name, and ``--conf`` merges setting by setting."""
    merged: dict[str, str] = {}
    for layer in layers:
        for name, value in layer.items():
            if value is None or (name in _ON_WHEN_PRESENT and argument_text(value).lower() == "false"):
                merged.pop(name, None)
            elif name == CONF and CONF in merged:
                merged |= conf_argument(_settings(merged[CONF]) | _settings(argument_text(value)))
            else:
                merged[name] = argument_text(value)
    return merged


def conf_argument(settings: Mapping[str, str]) -> dict[str, str]:
    """Return the one argument that holds all Spark settings, or nothing when there are none."""
    return {CONF: " --conf ".join(f"{key}={value}" for key, value in settings.items())} if settings else {}


def _settings(conf: str) -> dict[str, str]:
    pairs = (setting.partition("=") for setting in re.split(r"(?:^|\s+)--conf\s+", conf.strip()) if setting)
    return {key: value for key, _, value in pairs}


def size_problem(arguments: Mapping[str, str]) -> str | None:
    """Say why the arguments are too large for Glue, if they are."""
    sizes = {name: len(name.encode()) + len(value.encode()) for name, value in arguments.items()}
    if (total := sum(sizes.values())) <= SIZE_LIMIT:
        return None
    largest = max(sizes, key=sizes.__getitem__)
    return f"take {total:,} bytes, over Glue's {SIZE_LIMIT:,}. Put the value of {largest} in S3 and pass its URI"
