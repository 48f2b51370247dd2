"""The jobs and gates of a fleet, each with the data that it will read and write after the deploy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from airflow_glue_plus import work
from airflow_glue_plus.aws.client.faults import CallError
from airflow_glue_plus.aws.quality.rulesets import Rulesets
from airflow_glue_plus.discovery.job_lineage import JobLineage, Json, job_lineage, run_arguments
from airflow_glue_plus.discovery.lookups import Lookups
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.fleet.data.places import Places, places_of
from airflow_glue_plus.fleet.described import Described, described_by
from airflow_glue_plus.gates.engine import stored_ruleset
from airflow_glue_plus.jobs.base import Job
from airflow_glue_plus.jobs.option_places import SCRIPT_ARGUMENT
from airflow_glue_plus.jobs.types import ExistingJob
from airflow_glue_plus.lineage import Dataset
from airflow_glue_plus.options.descriptions import is_pending
from airflow_glue_plus.quality.gate import QualityGate
from airflow_glue_plus.quality.options import PRIMARY, runs_folder
from airflow_glue_plus.quality.rule_columns import columns_by_alias
from airflow_glue_plus.work import TaskWork, as_text


@dataclass(eq=False)
class DataUser:
    """A job, as one task runs it, or a gate. ``read`` fills in its data."""

    task: TaskWork
    label: str
    reads: dict[Dataset, Places] = field(default_factory=dict, init=False)
    writes: dict[Dataset, Places] = field(default_factory=dict, init=False)
    gaps: list[str] = field(default_factory=list, init=False)
    """What could not be told."""

    def read(self, lookups: Lookups) -> None:
        """Find out what it reads and writes. What keeps that from being known is noted in ``gaps``."""
        try:
            self._read(lookups)
        except (CallError, InputError) as error:
            self.gaps.append(str(error))

    def columns_used(self, lookups: Lookups, dataset: Dataset) -> set[str]:
        """Return the columns of one of its inputs that it is known to use, in lower case."""
        raise NotImplementedError

    def _read(self, lookups: Lookups) -> None:
        raise NotImplementedError


@dataclass(eq=False)
class JobUser(DataUser):
    """A job with the arguments of one run."""

    run: work.RunsJob
    after: JobLineage | None = field(default=None, init=False)

    @property
    def name(self) -> str:
        return as_text(self.run.job)

    def lineage_in_glue(self, lookups: Lookups, job: Json, script: bytes | None) -> JobLineage:
        """Return the lineage that this run would have with the job as it is now, whose script may have been read."""
        if SCRIPT_ARGUMENT in run_arguments(job, self._arguments):
            script = None
        return self._lineage(lookups, job, script)

    def columns_used(self, lookups: Lookups, dataset: Dataset) -> set[str]:
        assert self.after is not None
        reaching_outputs = {edge.input_column for edge in self.after.lineage.columns if edge.input == dataset}
        # Only of a table that has no schema does lineage note the columns that a filter or a join mentions.
        again = self._lineage(lookups.sibling(without_schema=dataset), self.run.job, self.run.source)
        mentioned = again.lineage.column_knowledge.mentioned.get(dataset, frozenset())
        return {name.lower().partition(".")[0] for name in reaching_outputs} | mentioned

    def _read(self, lookups: Lookups) -> None:
        job = self.run.job
        if is_pending(self.name) and not isinstance(job, Job):
            raise InputError("Only a run knows which job it is.")
        arguments = run_arguments({}, self._arguments)
        if is_pending(arguments.get(SCRIPT_ARGUMENT)) or (isinstance(job, Job) and is_pending(job.script)):
            raise InputError("Only a run knows its script.")
        self.after = self._lineage(lookups, job, self.run.source)
        lineage = self.after.lineage
        self.reads = {dataset: places_of(dataset, self.after.tables) for dataset in lineage.inputs}
        self.writes = {dataset: places_of(dataset, self.after.tables) for dataset in lineage.outputs}
        self.gaps += [str(gap) for gap in (*lineage.unresolved, *lineage.warnings)]

    @property
    def _arguments(self) -> Json:
        return {} if is_pending(self.run.arguments) else self.run.arguments

    def _lineage(self, lookups: Lookups, job: Job | ExistingJob | str | Json, source: bytes | None) -> JobLineage:
        return job_lineage(
            lookups.aws,
            job,
            self._arguments,
            folder=self.run.folder,
            inputs=_known(self.run.inputs),
            outputs=_known(self.run.outputs),
            idioms=self.run.idioms,
            lookups=lookups,
            source=source,
        )


@dataclass(eq=False)
class GateUser(DataUser):
    """A gate, which reads its table and its reference tables, and writes its table if it publishes."""

    gate: QualityGate
    _columns: dict[Dataset, set[str]] = field(default_factory=dict, init=False)

    def columns_used(self, lookups: Lookups, dataset: Dataset) -> set[str]:
        return self._columns.get(dataset, set())

    @property
    def staging(self) -> tuple[Dataset, Places] | None:
        """The table, and the folder that holds the files of each run, if the gate judges staged files."""
        folder = runs_folder(self.gate.location)
        if folder is None or is_pending(self.gate.table):
            return None
        return self._dataset(self.gate.table), places_of(Dataset.parse(folder), {})

    def _read(self, lookups: Lookups) -> None:
        gate = self.gate
        tables = {PRIMARY: gate.table}
        if not is_pending(gate.references):
            tables |= gate.references
        self._note_tables(lookups, tables)
        if gate.has_templated_rules or not gate.check_rules:
            raise InputError("Its rules are not known before it runs.")
        ruleset = gate.ruleset(stored_ruleset(gate, Rulesets(lookups.aws)))
        if not is_pending(gate.references):
            tables |= gate.reference_tables(ruleset)
        self._note_tables(lookups, tables)
        filter_text = None if is_pending(gate.partition_filter) else gate.partition_filter
        columns = columns_by_alias(ruleset, filter_text)
        for alias, table in tables.items():
            if not is_pending(table):
                self._columns.setdefault(self._dataset(table), set()).update(columns.get(alias.lower(), ()))
        if any(map(is_pending, tables.values())) or is_pending(gate.references):
            self.gaps.append("Only a run knows all its tables.")

    def _note_tables(self, lookups: Lookups, tables: Mapping[str, str]) -> None:
        datasets = tuple(self._dataset(table) for table in tables.values() if not is_pending(table))
        in_catalog = lookups.tables_among(datasets)
        self.reads = {dataset: places_of(dataset, in_catalog) for dataset in datasets}
        if self.gate.publish and not is_pending(self.gate.table):
            table = self._dataset(self.gate.table)
            self.writes = {table: self.reads[table]}
        if self.staging:
            table, folder = self.staging
            self.reads[table] = folder

    def _dataset(self, table: str) -> Dataset:
        account = None if is_pending(self.gate.catalog_id) else self.gate.catalog_id
        return Dataset("glue", table.lower(), account=account)


def join_published_folders(users: Sequence[DataUser]) -> None:
    """Let whoever reads a table also read the folder from which a gate publishes it, as a job writes only that."""
    folders: dict[Dataset, Places] = {}
    for user in users:
        if isinstance(user, GateUser) and user.gate.publish and user.staging:
            table, folder = user.staging
            folders[table] = folders.get(table, frozenset()) | folder
    for user in users:
        own_staging = user.staging if isinstance(user, GateUser) else None
        for table in user.reads.keys() & folders.keys():
            if own_staging is None or table != own_staging[0]:
                user.reads[table] |= folders[table]


def users_among(tasks: Sequence[TaskWork]) -> list[DataUser]:
    """Return every run of a job and every gate. A job that is run by name has the description of its deploy."""
    described: dict[str, Described] = {}
    for task in tasks:
        if not isinstance(task.work, work.TransfersItems):  # its script is ours, and names no dataset
            described |= {each.resource.name: each for each in described_by(task) if isinstance(each.value, Job)}
    users: list[DataUser] = []
    never_run = dict(described)
    for task in tasks:
        if isinstance(task.work, work.EvaluatesRules):
            users.append(GateUser(task, f"gate {task.task}", task.work.gate))
        for run in _runs_of(task):
            users.append(_job_user(task, run, described))
            never_run.pop(as_text(run.job), None)
    for name, each in never_run.items():
        users.append(_job_user(each.task, _plain_run(name, {}), described))
    return users


def _plain_run(job: str, arguments: Json) -> work.RunsJob:
    """Return a run of a job that no task starts itself."""
    return work.RunsJob(
        job=job,
        folder=Path(),
        arguments=arguments,
        security_configuration="",
        reads_logs=False,
        reads_lineage=True,
        inputs=(),
        outputs=(),
        idioms=(),
    )


def _job_user(task: TaskWork, run: work.RunsJob, described: Mapping[str, Described]) -> JobUser:
    name = as_text(run.job)
    if not isinstance(run.job, Job) and name in described:
        job = described[name].value
        assert isinstance(job, Job)
        source = getattr(described[name].task.work, "source", None)
        run = run._replace(job=job, folder=described[name].folder, source=source)
    return JobUser(task, f"job {name} ({task.task})", run)


def _runs_of(task: TaskWork) -> Iterator[work.RunsJob]:
    item = task.work
    if isinstance(item, work.RunsWorkflow) and item.deploy:
        item = item.deploy
    if isinstance(item, work.RunsJob):
        yield item
    elif isinstance(item, work.DeploysWorkflow):
        for trigger in item.workflow.triggers.values():
            for action in trigger.definition["Actions"]:
                if "JobName" in action:
                    yield _plain_run(action["JobName"], action.get("Arguments", {}))


def _known(datasets: Sequence[Dataset | str]) -> list[Dataset | str]:
    if is_pending(datasets):
        return []
    return [dataset for dataset in datasets if not is_pending(dataset)]
