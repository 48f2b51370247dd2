"""What a task says that it runs, reads and writes, as plain values.

Each of our operators and sensors has a method ``glue_work()`` that returns one of the types here. Policies, plans and
lineage read only these, and nothing of the operator itself. Before a task runs, any text in them may be a template.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from airflow_glue_plus.options.descriptions import Description, is_pending

if TYPE_CHECKING:
    from airflow_glue_plus.jobs.base import Job
    from airflow_glue_plus.jobs.crawler import Crawler
    from airflow_glue_plus.jobs.types import ExistingJob
    from airflow_glue_plus.lineage import Dataset, Idiom
    from airflow_glue_plus.quality.gate import QualityGate
    from airflow_glue_plus.workflow.graph import Workflow
    from airflow_glue_plus.workflow.to_glue import NativeWorkflow

#: Stands in, as a template, for a value that is known only when the task runs.
UNKNOWN = "{{ ... }}"


def as_text(option: object) -> str:
    """Return an option as text: a description's name, ``UNKNOWN`` for another task's output, and "" if it is unset."""
    if isinstance(option, Description):
        return option.name
    if is_pending(option) and not isinstance(option, str):
        return UNKNOWN
    return str(option or "")


class DeploysJob(NamedTuple):
    """Creates or updates a job, whose relative paths start at ``folder``."""

    job: Job | ExistingJob | str
    folder: Path


class RunsJob(NamedTuple):
    """Runs a job, and first deploys it if it is described."""

    job: Job | ExistingJob | str
    folder: Path
    arguments: Mapping[str, Any]
    security_configuration: str
    reads_logs: bool
    reads_lineage: bool
    #: What the user says that the job reads and writes, beyond what its script shows.
    inputs: Sequence[Dataset | str]
    outputs: Sequence[Dataset | str]
    idioms: Sequence[Idiom]
    #: For a function that runs as a job: what to read in place of the script, and whether it stores a result in S3.
    source: bytes | None = None
    stores_result: bool = False
    #: For such a function, the script that the task uploads.
    script_text: str | None = None
    #: Whether the script reports results. Text is the S3 prefix for them, in place of the job's assets.
    results: bool | str = False


class WatchesJob(NamedTuple):
    """Waits for a run of a job that something else started."""

    job: str


class StopsJob(NamedTuple):
    """Stops a job's runs."""

    job: str


class ResetsBookmark(NamedTuple):
    """Resets a job's bookmark."""

    job: str


class RunsCrawler(NamedTuple):
    """Runs a crawler. A described one is deployed first, and any other is given by its name."""

    crawler: Crawler | str


class WatchesCrawler(NamedTuple):
    """Waits for a crawl that something else started."""

    crawler: str


class DeploysWorkflow(NamedTuple):
    """Creates or updates a native workflow, and those of its jobs and crawlers that are described."""

    workflow: NativeWorkflow
    jobs: Sequence[Job]
    folder: Path
    crawlers: Sequence[Crawler]
    #: The workflow as it stands in the DAG file.
    written: Workflow


class RunsWorkflow(NamedTuple):
    """Runs a native workflow. ``deploy`` is what comes first if the workflow is described."""

    workflow: str
    deploy: DeploysWorkflow | None


class WatchesWorkflow(NamedTuple):
    """Waits for a run of a native workflow that something else started."""

    workflow: str


class ReadsQueues(NamedTuple):
    """Takes events from SQS queues, which are given by name or URL."""

    queues: Sequence[str]


class SyncsLineage(NamedTuple):
    """Reads the scripts and schemas of the jobs and tables that match shell patterns."""

    jobs: Sequence[str]
    tables: Sequence[str]
    idioms: Sequence[Idiom]


class QualityEngine(NamedTuple):
    """Who reads a table for its quality: the task itself if ``name`` is "worker", or else Glue under ``role``."""

    name: str
    role: str
    catalog_id: str
    results_prefix: str = ""


class EvaluatesRules(NamedTuple):
    """Evaluates a gate. ``owner`` is ``dag_id.task_id``, which goes into the name of the ruleset that it stores."""

    gate: QualityGate
    owner: str


class RecommendsRules(NamedTuple):
    """Profiles a table, and stores the rules if ``ruleset_name`` is set."""

    table: str
    engine: QualityEngine
    ruleset_name: str


class ManagesRules(NamedTuple):
    """Saves, evaluates and recommends rules for any table of some databases, or of all if none is named."""

    databases: Sequence[str]
    references: Sequence[str]
    engine: QualityEngine


class WatchesEvaluation(NamedTuple):
    """Waits for an evaluation that something else started, and reads its results."""


class WatchesPartition(NamedTuple):
    """Waits for data in a table. ``catalog_id`` is empty for the caller's own catalog."""

    table: str
    catalog_id: str


class JudgesJobResults(NamedTuple):
    """Reads the quality results that a job published. ``table`` is empty unless the user names it."""

    job: str
    table: str


class TransfersItems(NamedTuple):
    """Exports a DynamoDB table, or imports into one. Options that are not set are empty."""

    is_import: bool
    table: str
    location: str
    catalog_table: str
    mapping_from: str
    #: Whether DynamoDB is reached through another connection, and so under another role.
    has_own_connection: bool
    #: The role of the Spark job that moves the items, or None if the task itself moves them.
    glue_role: str | None
    #: That job, or ``UNKNOWN`` and the like if all its options come from a template.
    job: Job | str | None
    #: Whether the job's name ends in a hash of options that are yet to be rendered.
    job_name_varies: bool
    #: The DAG in whose name the job is deployed.
    job_owner: str
    folder: Path


class ForeignTask(NamedTuple):
    """A task of another provider, or the user's own, of which only the class and the options are known."""

    operator: str
    calls_aws: bool
    runs_on_glue: bool
    #: The role that it hands to Glue, if its options name one.
    role: str | None
    #: The job or the crawler that its options name, or "".
    job: str
    crawler: str


class UnknownWork(NamedTuple):
    """Work that cannot be told before the task runs. ``reason`` says why, in a sentence for the user."""

    reason: str


Work = (
    DeploysJob
    | RunsJob
    | WatchesJob
    | StopsJob
    | ResetsBookmark
    | RunsCrawler
    | WatchesCrawler
    | DeploysWorkflow
    | RunsWorkflow
    | WatchesWorkflow
    | ReadsQueues
    | SyncsLineage
    | EvaluatesRules
    | RecommendsRules
    | ManagesRules
    | WatchesEvaluation
    | WatchesPartition
    | JudgesJobResults
    | TransfersItems
    | ForeignTask
    | UnknownWork
)


class TaskWork(NamedTuple):
    """The work of one task, or of one instance of a mapped task."""

    #: ``dag_id.task_id``
    task: str
    #: The region that the task names, if it does.
    region: str | None
    work: Work
    dag_id: str
    #: Renders text that has no template, as the task would.
    render_text: Callable[[str], str]
    is_mapped: bool
    #: Its ``aws_conn_id`` and ``adopt``.
    conn_id: str | None = None
    adopt: bool | Literal["replace"] = False
