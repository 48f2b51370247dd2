"""How a job in Glue differs from its description, not counting what GetJob fills in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from airflow_glue_plus.jobs.facts import SPARK_COMMAND, STREAMING_COMMAND, version_number
from airflow_glue_plus.sensitive import is_secret

_READ_ONLY = ("Name", "CreatedOn", "LastModifiedOn", "ProfileName", "AutoUpgradeMetadata", "AllocatedCapacity")
# What Glue may show for a field that was not sent. None stands for any value.
_FILLED: dict[str, tuple[Any, ...] | None] = {
    "Command.PythonVersion": None,
    "Command.Runtime": None,
    "Connections.Connections": ([],),
    "Description": ("",),
    "ExecutionClass": ("STANDARD",),
    "JobMode": ("SCRIPT", "NOTEBOOK"),
    "JobRunQueuingEnabled": (False,),
    "MaxCapacity": None,
    "MaxRetries": (0,),
    "NumberOfWorkers": None,
    "WorkerType": None,
}
_UNSHOWN = ("CodeGenConfigurationNodes", "SourceControlDetails")  # they may hold passwords under any name
_SHOWN_LENGTH = 200


def differences(current: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """Return a line for each field that an update would change."""
    old, new = dict(_flatten(current)), dict(_flatten(wanted))
    filled = _FILLED | {"Timeout": _default_timeouts(wanted)}
    lines = []
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path), new.get(path)
        if before == after or path.partition(".")[0] in _READ_ONLY:
            continue
        if after is None and path in filled and (filled[path] is None or before in (filled[path] or ())):
            continue
        if before is None and after in (filled.get(path) or ()) and path != "Timeout":
            continue
        if path == "Role" and _same_role(str(before), str(after)):
            continue
        lines.append(f"{path}: {_show(path, before)} -> {_show(path, after)}")
    return lines


def _default_timeouts(job: Mapping[str, Any]) -> tuple[int, ...]:
    command = job["Command"]["Name"]
    if command == SPARK_COMMAND:
        return (480 if version_number(job.get("GlueVersion")) >= 5 else 2880,)
    return (0,) if command == STREAMING_COMMAND else (0, 480, 2880)


def _same_role(one: str, other: str) -> bool:
    name, arn = sorted((one, other), key=len)
    return not name.startswith("arn:") and arn.startswith("arn:") and arn.endswith(f"/{name}")


def _flatten(value: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, item in value.items():
        if isinstance(item, Mapping) and key != "CodeGenConfigurationNodes":
            yield from _flatten(item, f"{prefix}{key}.")
        else:
            yield prefix + key, item


def can_show(path: str, value: Any) -> bool:
    """Tell whether a value of a job may be printed. A job that someone else defined may hold a secret."""
    return not path.startswith(_UNSHOWN) and not is_secret(path, str(value))


def _show(path: str, value: Any) -> str:
    if value is None:
        return "(not set)"
    if not can_show(path, value):
        return "(not shown)"
    shown = repr(value)
    return shown if len(shown) <= _SHOWN_LENGTH else f"{shown[:_SHOWN_LENGTH]}..."
