"""Which table formats a job has the jars for. The server picks an engine by that, and the run's process checks it."""

from collections.abc import Mapping


def has_jars(arguments: Mapping[str, str], format: str) -> bool:
    """Tell whether a run's arguments bring ``iceberg`` or ``delta``: Glue's own build, or a jar with that name."""
    formats = [name.strip() for name in arguments.get("--datalake-formats", "").lower().split(",")]
    return format in formats or has_own_jars(arguments, format)


def has_own_jars(arguments: Mapping[str, str], format: str) -> bool:
    return format in arguments.get("--extra-jars", "").lower()
