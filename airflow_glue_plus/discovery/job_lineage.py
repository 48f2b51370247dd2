"""The lineage of a Glue job: its script, read with the arguments, connections and tables that a run would meet."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow_glue_plus import lineage as extraction
from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.client.faults import CallError, Fault
from airflow_glue_plus.aws.deployment.jobs import get_job
from airflow_glue_plus.discovery.fetcher import AwsFetcher
from airflow_glue_plus.discovery.job_sources import module_files, modules_in, read_file
from airflow_glue_plus.discovery.lookups import Lookups
from airflow_glue_plus.discovery.table_facts import TableFacts
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.arguments import argument_name, merge_arguments
from airflow_glue_plus.jobs.base import Job
from airflow_glue_plus.jobs.connections import Connection
from airflow_glue_plus.jobs.types import ExistingJob
from airflow_glue_plus.lineage import Dataset, Endpoint, Lineage, Notice
from airflow_glue_plus.lineage.fetching import Request
from airflow_glue_plus.options.descriptions import is_pending
from airflow_glue_plus.options.sensitive import is_secret
from airflow_glue_plus.work import UNKNOWN

if TYPE_CHECKING:
    from airflow_glue_plus.lineage import Idiom

Json = Mapping[str, Any]


@dataclass(frozen=True)
class JobLineage:
    """A job's lineage, and what was looked up on the way. Only ``lineage`` and ``tables`` are safe to show whole.

    ``failures`` are the look-ups that AWS refused or did not answer. They are among the lineage's warnings too.
    """

    name: str
    lineage: Lineage
    tables: Mapping[Dataset, TableFacts]
    failures: tuple[str, ...]
    definition: Json = dataclasses.field(repr=False)
    arguments: Mapping[str, str] = dataclasses.field(repr=False)
    code: tuple[bytes, ...] = dataclasses.field(default=(), repr=False)
    #: The files, workflow properties and lists of the catalog that AWS was asked for.
    fetches: tuple[Request, ...] = dataclasses.field(default=(), repr=False)

    @property
    def script(self) -> str:
        """The location of the script."""
        return script_location(self.definition, self.arguments)


def script_location(definition: Json, arguments: Mapping[str, str]) -> str:
    """Return where a run's script is. An argument can name another than the job's own."""
    return str(arguments.get("--scriptLocation") or definition["Command"].get("ScriptLocation", ""))


def run_arguments(definition: Json, arguments: Mapping[str, Any] | None) -> dict[str, str]:
    """Return the arguments that a run's script gets."""
    given = {
        argument_name(name): UNKNOWN if is_pending(value) else value
        for name, value in (arguments or {}).items()
        if value is not None
    }
    return merge_arguments(definition.get("DefaultArguments", {}), given, definition.get("NonOverridableArguments", {}))


def _readable(arguments: Mapping[str, str]) -> dict[str, str]:
    """Return the arguments that a dataset's name may be made of.

    A policy is made before templates are rendered, and a job that someone else defined may have secrets among its
    arguments. A database's URL stays, as only its host and database are kept.
    """
    return {
        name: value
        for name, value in arguments.items()
        if not is_pending(value) and (_is_database_url(value) or not is_secret(name, value))
    }


def _is_database_url(value: str) -> bool:
    # "jdbc" is the platform of any text in which no known database is found.
    return value.startswith("jdbc") or Endpoint.from_url(value).platform != "jdbc"


def job_lineage(
    aws: Aws,
    job: Job | ExistingJob | str | Json,
    arguments: Mapping[str, Any] | None = None,
    *,
    folder: Path | None = None,
    inputs: Iterable[Dataset | str] = (),
    outputs: Iterable[Dataset | str] = (),
    idioms: Iterable[Idiom] = (),
    lookups: Lookups | None = None,
    source: bytes | None = None,
) -> JobLineage:
    """Extract the lineage of a job given by name, as a description (deployed or not), or as GetJob shows it.

    Raises when the job or its script cannot be read. Anything else that cannot be read becomes a warning.

    :param folder: Where the relative paths of a description start.
    :param lookups: Shares what was looked up between several jobs.
    :param source: What to read in place of the script.
    """
    lookups = lookups or Lookups(aws)
    earlier_failures = len(lookups.failures)
    definition: Json
    if isinstance(job, Job):
        name = job.name
        definition = job.definition()
        folder = folder or Path.cwd()
        for connection in job.connections:
            if isinstance(connection, Connection):
                lookups.remember_connection(connection)
    else:
        definition = _definition_in_glue(aws, job)
        name = definition["Name"]
        folder = None  # A job in Glue must not make us read a file on this machine.
    merged = run_arguments(definition, arguments) | {"--JOB_NAME": name}
    source = source or read_file(aws, script_location(definition, merged), folder)
    modules, unreadable = _read_modules(lookups, merged, folder)
    fetcher = AwsFetcher(lookups, merged, folder)
    lineage = extraction.extract(
        source,
        "scala" if merged.get("--job-language", "").lower() == "scala" else "python",
        _readable(merged),
        modules=modules,
        connections=lookups.endpoint,
        schemas=lookups.columns,
        nodes=definition.get("CodeGenConfigurationNodes"),
        inputs=inputs,
        outputs=outputs,
        idioms=idioms,
        fetcher=fetcher,
    )
    tables = lookups.tables_among(lineage.inputs + lineage.outputs)
    failures = tuple(lookups.failures[earlier_failures:])
    notices = tuple(Notice(0, message) for message in (*unreadable, *failures))
    lineage = dataclasses.replace(lineage, warnings=lineage.warnings + notices)
    code = (source, *modules.values())
    return JobLineage(name, lineage, tables, failures, definition, merged, code, tuple(fetcher.requests))


def _definition_in_glue(aws: Aws, job: ExistingJob | str | Json) -> Json:
    if isinstance(job, ExistingJob):
        return get_job(aws, job.name)
    if isinstance(job, str):
        return get_job(aws, job)
    return job


def _read_modules(
    lookups: Lookups, arguments: Mapping[str, str], folder: Path | None
) -> tuple[dict[str, bytes], list[str]]:
    """Return the job's own modules by their paths, and a message for each file that is missing or broken.

    A file that AWS refused to give is a failure of the look-ups instead, as another try might read it.
    """
    modules: dict[str, bytes] = {}
    unreadable = []
    for location in module_files(arguments):
        try:
            modules |= modules_in(location, read_file(lookups.aws, location, folder))
        except InputError as error:
            unreadable.append(str(error))
        except CallError as error:
            if error.fault is Fault.MISSING:
                unreadable.append(str(error))
            else:
                lookups.failures.append(str(error))
    return modules, unreadable
