"""Deploy a workflow to Glue as a native one, and run a native workflow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow_glue_plus.aws.console import console_url
from airflow_glue_plus.aws.workflow_runs import WorkflowRuns
from airflow_glue_plus.aws.workflows import Deployment
from airflow_glue_plus.descriptions import is_pending
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.base import Job
from airflow_glue_plus.links import GlueConsoleLink
from airflow_glue_plus.operators.base import GlueBaseOperator
from airflow_glue_plus.operators.job_input import deploy, refuse_secrets
from airflow_glue_plus.operators.run import GlueBaseRunOperator
from airflow_glue_plus.workflow.graph import Workflow, property_problem
from airflow_glue_plus.workflow.to_glue import NativeWorkflow, texts, to_glue

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_glue_plus.jobs.states import Status


def workflow_name(workflow: Workflow | str) -> str:
    """Return the name of a workflow in either of its forms."""
    if isinstance(workflow, Workflow):
        return workflow.name
    return workflow if is_pending(workflow) else Workflow(workflow).name


def _described_jobs(workflow: Workflow) -> list[Job]:
    nodes = {action.node.name: action.node for trigger in workflow.triggers.values() for action in trigger.actions}
    return [node for node in nodes.values() if isinstance(node, Job)]


def _deploy(task: GlueBaseOperator, native: NativeWorkflow, jobs: list[Job], adopt: bool) -> dict[str, Any]:
    deployment = Deployment(task._aws, native, adopt=adopt)
    actions = {job.name: deploy(task._aws, job, folder=task._folder, adopt=adopt).action for job in jobs}
    changes = deployment.apply()
    task.log.info("Workflow %r: %s.", native.name, ", ".join(changes) or "nothing to change")
    if any(trigger.type == "EVENT" for trigger in native.triggers.values()):
        task.log.warning("A native workflow reads no queue. Make it the target of the EventBridge rule.")
    return {"workflow": native.name, "changes": changes, "jobs": actions}


class GlueDeployWorkflowOperator(GlueBaseOperator):
    """Create a native Glue workflow and its described jobs, or bring them up to date. Triggers it no longer has go.

    The result is a dict with ``workflow``, the ``changes`` made to it, and what happened to each of its ``jobs``.

    :param workflow: The workflow. What Glue cannot express is refused while the DAG is parsed.
    :param adopt: Replace the definition of a workflow or job that this package did not create.
    """

    template_fields: Sequence[str] = ("_jobs", *GlueBaseOperator.template_fields)

    def __init__(self, *, workflow: Workflow, adopt: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._native = to_glue(workflow)
        self._jobs = _described_jobs(workflow)
        self.adopt = adopt

    def execute(self, context: Context) -> dict[str, Any]:
        for job in self._jobs:
            refuse_secrets(job)
        return _deploy(self, self._native, self._jobs, self.adopt)


class GlueRunWorkflowOperator(GlueBaseRunOperator):
    """Run a native Glue workflow once and wait for it. A COMPLETED run in which any action failed fails the task.

    The result is a dict with ``run_id``, ``state``, Glue's ``statistics``, and the state of each of the ``nodes`` run.

    :param workflow: A description, which is deployed first, or the name of a workflow, which is only run. (templated)
    :param properties: This run's properties, which scripts read with GetWorkflowRunProperties. (templated)
    :param adopt: Replace the definition of a workflow or job that this package did not create.
    :param wait_for_completion: With False, the task ends as soon as the run has started.
    """

    template_fields: Sequence[str] = ("workflow", "properties", "_jobs", *GlueBaseRunOperator.template_fields)

    def __init__(
        self,
        *,
        workflow: Workflow | str,
        properties: Mapping[str, Any] | None = None,
        adopt: bool = False,
        wait_for_completion: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.workflow = workflow_name(workflow)
        self._native = to_glue(workflow) if isinstance(workflow, Workflow) else None
        self._jobs = _described_jobs(workflow) if isinstance(workflow, Workflow) else []
        self.properties = properties
        self.adopt = adopt
        self.wait_for_completion = wait_for_completion
        if not is_pending(properties):
            self._run_properties()

    def execute(self, context: Context) -> Any:
        for job in self._jobs:
            refuse_secrets(job)
        refuse_secrets(self.workflow, self._run_properties(), noun="Workflow")
        return super().execute(context)

    def _run_properties(self) -> dict[str, str]:
        properties = self.properties or {}
        if not isinstance(properties, Mapping):
            raise InputError(f"Task {self.task_id!r}: properties must be a dict, not a {type(properties).__name__}.")
        for name, value in properties.items():
            if problem := property_problem(name, value):
                raise InputError(f"Task {self.task_id!r}: among the properties, {problem}.")
        return texts(properties)

    def _remote(self) -> WorkflowRuns:
        return WorkflowRuns(self._aws, self.workflow)

    def _request(self, context: Context) -> Mapping[str, Any]:
        properties = self._run_properties()
        if self._native:
            _deploy(self, self._native, self._jobs, self.adopt)
            for name, deployed in self._native.definition.get("DefaultRunProperties", {}).items():
                if properties.get(name, deployed) != deployed:
                    self.log.warning(
                        "The argument --%s keeps its deployed value. Glue gives this run's only to scripts that call "
                        "GetWorkflowRunProperties.",
                        name,
                    )
        return {"RunProperties": properties}

    def _attached(self, context: Context, status: Status) -> None:
        route = "v2", "etl-configuration", "workflows", "view", self.workflow
        GlueConsoleLink().show(self, context, console_url(self._aws, "glue", *route))
