"""Where a run leaves its results, and how the module ``glue_plus`` reaches a job without a change to its definition."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.arguments import item_name, list_items
from airflow_glue_plus.jobs.facts import RAY_COMMAND, SHELL_COMMAND, STREAMING_COMMAND
from airflow_glue_plus.jobs.libraries.entries import Package, Packing, file_name, is_zip_of_wheels
from airflow_glue_plus.jobs.libraries.placement import takes_a_file
from airflow_glue_plus.jobs.option_places import FIXED, INSTALLER, list_options

MODULE = "glue_plus.py"
_WHEEL = Package(MODULE, Packing.WHEEL)
_RAY_ZIP = Package(MODULE, Packing.RAY_ZIP)
MODULE_FILES = (MODULE, _WHEEL.file_name, _RAY_ZIP.file_name)
"""Every name under which the module may be uploaded."""


class Delivery(NamedTuple):
    """The form in which the module is uploaded, and the list argument to which a run adds it."""

    file: str | Package
    argument: str


def results_prefix(job: str, results: bool | str, assets: str | None) -> str:
    """Return the S3 prefix of the module and the results: the task's ``results`` if that is one, or else ``assets``."""
    prefix = results if isinstance(results, str) else assets
    if not prefix:
        raise InputError(
            f"Job {job!r}: results need a place in S3. Pass results='s3://bucket/prefix/', or set `assets` in the "
            "[glue_plus] section (AIRFLOW__GLUE_PLUS__ASSETS)."
        )
    return prefix


def results_folder(prefix: str, job: str) -> str:
    """Return the S3 folder in which a job's runs leave their results, without the last slash."""
    return f"{prefix.rstrip('/')}/results/{job}"


def check_ends(job: str, command: str) -> None:
    """Refuse to ask a streaming job for results."""
    if command == STREAMING_COMMAND:
        raise InputError(f"Job {job!r}: results need a run that ends, and this is a streaming job. Leave results out.")


def delivery(job: str, definition: Mapping[str, Any], arguments: Mapping[str, str]) -> Delivery | None:
    """Say how a run gets the module, or refuse if it cannot. None means that it needs none from us.

    :param arguments: The run's arguments, with its job's.
    """
    command = definition["Command"]["Name"]
    check_ends(job, command)
    if arguments.get("--job-language", "").lower() == "scala":
        return None
    files = list_options(command)["extra_python_files"]
    modules = list_options(command)["python_modules"]
    if _has_own_copy(files, arguments) or _has_own_copy(modules, arguments):
        return None

    if command == RAY_COMMAND:
        ways = [Delivery(_RAY_ZIP, files)]
    elif command == SHELL_COMMAND:  # a wheel is the only form that AWS's guide gives for these
        ways = [Delivery(_WHEEL, files)]
    else:
        ways = [Delivery(MODULE, files)]
        is_one_file = takes_a_file(arguments.get(INSTALLER)) or is_zip_of_wheels(arguments.get(modules, ""))
        if not is_one_file:
            ways.append(Delivery(_WHEEL, modules))
    for way in ways:
        if way.argument not in definition.get(FIXED, {}):
            return way
    raise InputError(
        f"Job {job!r}: results need the module glue_plus, but the job does not let runs add to {files}. Make that a "
        f"default argument in place of a non-overridable one, or list a copy of {file_name(ways[0].file)} in it."
    )


def _has_own_copy(argument: str, arguments: Mapping[str, str]) -> bool:
    names = {item_name(argument, item) for item in list_items(arguments.get(argument))}
    return any(item_name(argument, file) in names for file in MODULE_FILES)
