"""Fetches the files, workflow properties and lists of tables from which a job's script takes names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from airflow_glue_plus.aws.client.faults import CallError
from airflow_glue_plus.discovery import inventory
from airflow_glue_plus.discovery.job_sources import documents_in, extra_files, module_files, read_file
from airflow_glue_plus.discovery.lookups import Lookups
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage.documents import MAX_FILE_BYTES
from airflow_glue_plus.lineage.fetching import FileRequest, ListingRequest, PropertiesRequest, Request, shipped_file
from airflow_glue_plus.paths.s3 import has_s3_scheme


class AwsFetcher:
    """Fetches for one reading of one job, and keeps nothing for the next.

    :param arguments: The run's arguments, which name the files that are shipped with the job.
    :param folder: Where the relative paths of a described job start.
    """

    def __init__(self, lookups: Lookups, arguments: Mapping[str, str], folder: Path | None) -> None:
        #: All that was asked of AWS, whether or not it was given. A policy is made from it.
        self.requests: list[Request] = []
        self._lookups = lookups
        self._aws = lookups.aws
        self._arguments = arguments
        self._folder = folder

    def file(self, request: FileRequest) -> bytes:
        location = request.location
        if not has_s3_scheme(location):
            # Glue puts each extra file into the script's folder, under its own name.
            extra = {file.rpartition("/")[2]: file for file in extra_files(self._arguments)}
            path = shipped_file(location, [*extra, *self._in_libraries])
            if path not in extra:
                return self._in_libraries[path]
            location = extra[path]
        if not has_s3_scheme(location):
            return read_file(self._aws, location, self._folder, MAX_FILE_BYTES)
        with self._asking(FileRequest(location)):
            return read_file(self._aws, location, None, MAX_FILE_BYTES)

    def properties(self, request: PropertiesRequest) -> Mapping[str, str]:
        aws = self._aws
        name, run_id = request.workflow, request.run_id
        resource = f"workflow {name!r}"
        with self._asking(request):
            if run_id:
                reply = aws.call(lambda: aws.glue.get_workflow_run_properties(Name=name, RunId=run_id), resource)
                return reply.get("RunProperties", {})
            workflow = aws.call(lambda: aws.glue.get_workflow(Name=name), resource)["Workflow"]
            return workflow.get("DefaultRunProperties", {})

    def listing(self, request: ListingRequest) -> Iterator[tuple[str, str]]:
        with self._asking(request):
            if request.database is None:
                for database in inventory.databases(self._aws):
                    yield database["Name"], ""
                return
            for table in inventory.tables(self._aws, request.database, request.expression):
                # Where a placeholder stands in for the location, a script gets that and not the real one.
                yield table.name, "" if table.placeholder else table.location

    @cached_property
    def _in_libraries(self) -> dict[str, bytes]:
        """The SQL, JSON and YAML files inside the job's packages, by their paths there."""
        documents: dict[str, bytes] = {}
        for location in module_files(self._arguments):
            try:
                documents |= documents_in(location, read_file(self._aws, location, self._folder))
            except (InputError, CallError):
                continue  # It was read for its Python first, which gave a warning.
        return documents

    @contextmanager
    def _asking(self, request: Request) -> Iterator[None]:
        """Note a request, and turn AWS's refusal into the reason why a name stays unresolved."""
        self.requests.append(request)
        if self._lookups.has_outage:
            raise InputError("AWS does not answer.")
        try:
            yield
        except CallError as error:
            # A role that may read scripts need not be allowed their files, so only an outage makes a scan partial.
            if error.fault.transient:
                self._lookups.note_failure(error)
            raise InputError(str(error)) from None
