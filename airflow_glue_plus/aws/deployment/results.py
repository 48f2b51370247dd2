"""Airflow's side of a run's results: sending the module ``glue_plus`` with a run, and reading what the run stored.

job_module.py is the job's side. A script's report and a function's return value are files of the same format.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from contextlib import closing
from datetime import datetime
from typing import Any, NamedTuple

import pendulum

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.deployment import job_module
from airflow_glue_plus.aws.deployment.assets import upload
from airflow_glue_plus.aws.deployment.packages import pack_files
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.arguments import RESULT_PLACE, join_lists
from airflow_glue_plus.jobs.libraries.entries import Package, file_name
from airflow_glue_plus.jobs.reporting import MODULE, delivery, results_folder
from airflow_glue_plus.jobs.start_report import arguments_of_run
from airflow_glue_plus.jobs.states import RunStatus
from airflow_glue_plus.options.sensitive import is_secret
from airflow_glue_plus.paths.s3 import S3Uri
from airflow_glue_plus.stored import check_version

MAX_DEPTH = 32
# Airflow takes a dict with one of these keys for an object to build, and a job must not choose that.
_AIRFLOWS_KEYS = ("__classname__", "__id__", "__type", "__var")


class StoredResult(NamedTuple):
    """What a run stored, which may be None."""

    value: Any


class _ResultFile(NamedTuple):
    content: bytes
    written: float
    """In seconds since 1970."""


def reporting_arguments(
    aws: Aws, job: str, definition: Mapping[str, Any], own: Mapping[str, str], prefix: str, marker: str
) -> dict[str, str]:
    """Upload the module, and return the arguments with which a run can report.

    :param own: The arguments that the run has anyway.
    :param marker: Tells this run from all others, so that none can be given another's values.
    """
    added = {RESULT_PLACE: f"{results_folder(prefix, job)}/{marker}-report.json"}
    arguments = arguments_of_run(definition, own)
    way = delivery(job, definition, arguments)
    if way:
        content = inspect.getsource(job_module).encode()
        if isinstance(way.file, Package):
            content = pack_files(way.file, {MODULE: content})
        uri = upload(aws, content, file_name(way.file), prefix)
        # Glue replaces the job's list with the run's, so the run's holds the job's too.
        added[way.argument] = join_lists(arguments.get(way.argument), uri)
    return added


def read_result(aws: Aws, uri: str, status: RunStatus, max_bytes: int | None = None) -> StoredResult | None:
    """Return what the last attempt of a run stored at the URI, or None if it stored nothing."""
    file = aws.find(lambda: _download(aws, uri, max_bytes), uri, "s3")
    if file is None:
        return None
    # Glue's own retries have the same arguments, and so the same file. A Python shell job is not told its run's id.
    was_retried = status.details.get("attempts", 1) > 1
    if was_retried and file.written < (status.started or 0):
        return None
    try:
        document = job_module.loads(file.content, job_module.READERS | {"datetime": _datetime_for_xcom})
        version, value = document["version"], document["value"]
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f'{uri} is not a result, which is JSON such as {{"version": 1, "value": {{"rows": 3}}}}: '
            f"{type(error).__name__}: {error}"
        ) from None
    check_version(f"result, {uri},", version, job_module.VERSION)
    return StoredResult(value)


def read_report(aws: Aws, uri: str, status: RunStatus) -> dict[str, Any] | None:
    """Return the values that a script reported, fit for an XCom, or None if it reported nothing."""
    stored = read_result(aws, uri, status, job_module.MAX_REPORT_BYTES)
    if stored is None:
        return None
    if not isinstance(stored.value, dict):
        raise InputError(f'The "value" in {uri} must be a JSON object, as in {{"rows": 3}}.')
    try:
        _check_for_xcom("", stored.value, depth=0)
    except ValueError as problem:
        raise InputError(f"The report in {uri} cannot go into an XCom: {problem}.") from None
    return stored.value


def _download(aws: Aws, uri: str, max_bytes: int | None) -> _ResultFile:
    bucket, key = S3Uri.parse(uri)
    reply = aws.s3.get_object(Bucket=bucket, Key=key)
    with closing(reply["Body"]) as body:
        if max_bytes and reply["ContentLength"] > max_bytes:
            raise InputError(f"{uri} is over {max_bytes:,} bytes, the most for a report. Report the data's S3 URI.")
        # S3 rounds its own time down to the second, so our module notes a finer one.
        written = reply["Metadata"].get(job_module.WRITTEN, reply["LastModified"].timestamp())
        return _ResultFile(body.read(), float(written))


def _datetime_for_xcom(text: str) -> datetime:
    """Read a datetime. Airflow stores one with the standard library's fixed offset, and then cannot read it back."""
    moment = datetime.fromisoformat(text)
    offset = moment.utcoffset()
    if not offset:
        return moment
    return moment.replace(tzinfo=pendulum.FixedTimezone(int(offset.total_seconds())))


def _check_for_xcom(name: str, value: Any, depth: int) -> None:
    """Raise ``ValueError`` for what Airflow would show though it is secret, or would not give back as it is."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        for key, item in value.items():
            if key in _AIRFLOWS_KEYS:
                raise ValueError(f"Airflow reserves the key {key!r}")
            _check_for_xcom(str(key), item, depth + 1)
    elif isinstance(value, list | tuple | set):
        for item in value:
            _check_for_xcom(name, item, depth + 1)
    elif isinstance(value, str) and is_secret(name, value):
        raise ValueError(f"{name!r} looks like a secret. Keep it in Secrets Manager, and report the secret's name")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{name!r} is {value}, which JSON does not have. Report None instead")
