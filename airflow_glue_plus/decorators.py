"""``@task.glue_job``: a Python function that runs as a Glue job."""

from __future__ import annotations

import dataclasses
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from airflow_glue_plus.aws.deployment import job_module
from airflow_glue_plus.aws.deployment.assets import upload
from airflow_glue_plus.aws.deployment.function_script import FunctionScript
from airflow_glue_plus.aws.deployment.function_source import function_source
from airflow_glue_plus.aws.deployment.results import read_result
from airflow_glue_plus.compat.decorators import KNOWN_CONTEXT_KEYS, DecoratedOperator, task_decorator_factory
from airflow_glue_plus.compat.sdk import BaseOperator
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.arguments import check_arguments
from airflow_glue_plus.jobs.base import Job, PythonJob, StreamingJob
from airflow_glue_plus.jobs.reporting import results_folder
from airflow_glue_plus.jobs.types import PySparkEtlJob
from airflow_glue_plus.operators.job_input import refuse_secrets
from airflow_glue_plus.operators.run_job import GlueRunJobOperator
from airflow_glue_plus.paths.s3 import S3Uri
from airflow_glue_plus.work import RunsJob

if TYPE_CHECKING:
    from airflow_glue_plus.compat.decorators import TaskDecorator
    from airflow_glue_plus.compat.sdk import Context
    from airflow_glue_plus.jobs.states import RunStatus

__all__ = ["glue_job_task"]


class _GlueJobDecoratedOperator(DecoratedOperator, GlueRunJobOperator):
    """Uploads the function as a job's script, sends the call as an argument, and reads the result back from S3."""

    custom_operator_name = "@task.glue_job"
    template_fields: Sequence[str] = (*DecoratedOperator.template_fields, *GlueRunJobOperator.template_fields)
    template_fields_renderers = GlueRunJobOperator.template_fields_renderers | {"op_args": "py", "op_kwargs": "py"}
    job: Job

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        job_type: type[Job] = PySparkEtlJob,
        job_name: str | None = None,
        role: str | None = None,
        assets: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._script = FunctionScript.of(python_callable)
        self._call = ""  # the call as JSON, once the task runs
        given = {"role": role, "assets": assets} | _job_options(kwargs)
        job = _describe(self._script, job_type, job_name or kwargs["task_id"], given)
        operator = {name: value for name, value in kwargs.items() if name not in given}
        super().__init__(python_callable=python_callable, job=job, **operator)
        if not job_name and self.get_dag():  # only now is the task's id whole, with its group's prefix
            self.job = job.changed(name=f"{self.dag_id}.{self.task_id}")
        if self._script.returns and (isinstance(job, StreamingJob) or not self.wait_for_completion):
            self.job.refuse("the function", "returns a value, but the task does not wait for the run to end")

    def glue_work(self) -> RunsJob:
        """Say what this task runs, reads and writes."""
        call = {"args": self.op_args, "kwargs": self.op_kwargs}
        if self._call:  # this has the context's values too
            call = job_module.loads(self._call)
        source = function_source(self._script, call["args"], call["kwargs"])
        run = super().glue_work()
        return run._replace(source=source, stores_result=self._script.returns, script_text=self._script.text)

    def _request(self, context: Context) -> Mapping[str, Any]:
        script = upload(self._aws, self._script.text.encode(), str(self.job.script), self._assets)
        self.job = self.job.changed(script=script)
        call = json.loads(self._call)
        if self._script.returns:  # each run has a place of its own, so that none can return another's result
            folder = results_folder(self._assets, self.job.name)
            call["result"] = S3Uri.parse(f"{folder}/{self._lifecycle.ticket.marker}.json")
        self.arguments = {**(self.arguments or {}), job_module.CALL_ARGUMENT: job_module.pack(json.dumps(call))}
        return super()._request(context)

    def execute(self, context: Context) -> Any:
        self._call = self._encoded_call(context)  # its secrets are known only until the AWS connection is read
        return super().execute(context)

    def execute_complete(self, context: Context, event: Any = None, deadline: float | None = None) -> Any:
        self._call = self._encoded_call(context)  # a task that waited for room has yet to start its run
        return super().execute_complete(context, event, deadline)

    def _encoded_call(self, context: Context) -> str:
        """Return the call as JSON, with the values of Airflow's context that the function names. Refuses secrets."""
        signature = inspect.signature(self.python_callable)
        passed = signature.bind_partial(*self.op_args, **self.op_kwargs).arguments
        wanted = [name for name in signature.parameters if name in KNOWN_CONTEXT_KEYS and name not in passed]
        keywords = {**self.op_kwargs, **{name: context.get(name) for name in wanted}}
        named = signature.bind_partial(*self.op_args, **keywords).arguments
        try:
            texts = dict(_texts("", {name: job_module.encode(value, name) for name, value in named.items()}))
            check_arguments({name: job_module.encode(value, name) for name, value in (named | keywords).items()})
        except (TypeError, ValueError) as error:
            self.job.refuse("the argument", str(error))
        refuse_secrets(self.job, texts)
        call = {"args": list(self.op_args), "kwargs": keywords}
        return json.dumps(job_module.encode(call, "call"))

    @property
    def _assets(self) -> str:
        assets = self._job_assets()
        if not assets:
            self.job.refuse(
                "the function's script",
                "needs a place in S3. Pass assets='s3://bucket/prefix/', or set `assets` in the [glue_plus] section "
                "(AIRFLOW__GLUE_PLUS__ASSETS).",
            )
        return assets

    def _finish(self, context: Context, status: RunStatus) -> Any:
        super()._finish(context, status)
        if not self._script.returns:
            return None
        call = job_module.unpack(self._started_arguments()[f"--{job_module.CALL_ARGUMENT}"])
        uri = str(S3Uri(*call["result"]))
        stored = read_result(self._aws, uri, status)
        if stored is None:
            raise self._lifecycle.remote.failure(
                f"Run {status.run_id} of job {self.job.name!r} succeeded, but left no result at {uri}. "
                "The function must end by returning, not by sys.exit().",
                status,
            )
        return stored.value


def _job_options(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments that are for the job and not for the operator.

    One that both take, such as ``number_of_workers``, goes to the job. So does one that neither takes, as the job's
    error names the options that there are.
    """
    for_operator: set[str] = set()
    for base in _GlueJobDecoratedOperator.__mro__:
        if issubclass(base, BaseOperator):
            for_operator.update(inspect.signature(base.__init__).parameters)
    for_operator -= {field.name for field in dataclasses.fields(PySparkEtlJob)}
    for_operator -= {"job", "max_capacity"}
    return {name: value for name, value in kwargs.items() if name not in for_operator and not name.startswith("_")}


def _describe(script: FunctionScript, job_type: type[Job], name: str, options: Mapping[str, Any]) -> Job:
    if not (isinstance(job_type, type) and issubclass(job_type, PythonJob) and hasattr(job_type, "command")):
        raise InputError(
            "@task.glue_job: job_type must be one of the classes PySparkEtlJob, PySparkFlexEtlJob, "
            f"PySparkStreamingJob, PythonShellJob and RayJob, not {job_type!r}"
        )
    for option in ("name", "script"):
        if option in options:
            raise InputError(f"@task.glue_job takes no {option}: the function is the script, and job_name the name.")
    given = {option: value for option, value in options.items() if value is not None}
    # A script named like a module that it imports would import itself.
    job = job_type(name, script=f"{script.name}-task.py", **given)
    script.check_for(job)
    return job


def _texts(path: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield each text inside JSON data with its path, such as ``options.hosts.0``."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in members:
            yield from _texts(f"{path}.{key}" if path else str(key), member)


def glue_job_task(
    python_callable: Callable[..., Any] | None = None, multiple_outputs: bool | None = None, **kwargs: Any
) -> TaskDecorator:
    """Run a self-contained function as a Glue job. Airflow offers this as ``@task.glue_job``.

    :param job_type: The class of the job: ``PySparkEtlJob``, which is the default, or any other Python job type.
    :param job_name: The job's name in Glue. The default is ``<dag_id>.<task_id>``.
    :param role: The job's IAM role. The default is ``[glue_plus] role``.
    :param assets: The S3 prefix for the script and the function's result. The default is ``[glue_plus] assets``.
    :param multiple_outputs: Whether each key of a returned dict becomes an XCom of its own.
    :param kwargs: Other options of the job type, and parameters of ``GlueRunJobOperator`` or of any operator.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        FunctionScript.of(function)  # refuses now; a mapped task has no operator until it runs
        return task_decorator_factory(
            function, multiple_outputs=multiple_outputs, decorated_operator_class=_GlueJobDecoratedOperator, **kwargs
        )

    if python_callable is not None and not callable(python_callable):
        raise InputError(f"@task.glue_job takes named options only, such as job_name=..., not {python_callable!r}")
    return cast("TaskDecorator", decorate if python_callable is None else decorate(python_callable))
