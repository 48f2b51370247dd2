"""``engine="glue"``: a gate's rules are stored as a ruleset, and Glue Data Quality evaluates them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.deployment.ownership import Deployer
from airflow_glue_plus.aws.quality.results import data_source, failed_row_count, report_of
from airflow_glue_plus.aws.quality.scratch import ScratchTables
from airflow_glue_plus.aws.runs.quality_runs import capacity
from airflow_glue_plus.dqdl import Ruleset, parse
from airflow_glue_plus.gates.engine import GateEngine, GateOwner
from airflow_glue_plus.gates.gate_data import GateData
from airflow_glue_plus.gates.glue_filters import check_filter
from airflow_glue_plus.gates.glue_rows import GlueRows
from airflow_glue_plus.gates.glue_rules import glue_rules
from airflow_glue_plus.jobs.states import RunStatus
from airflow_glue_plus.quality import state_store
from airflow_glue_plus.quality.gate import QualityGate
from airflow_glue_plus.quality.options import split_table
from airflow_glue_plus.quality.report import FailedRows, Report, Status
from airflow_glue_plus.quality.stored import Stored
from airflow_glue_plus.stored import StateStore


class SentRules(Stored):
    """The rules of a run, kept with the task: the file or the stored ruleset may change while Glue works."""

    noun: ClassVar[str] = "record of a gate's rules"
    key: ClassVar[str] = "glue_plus.quality_rules"

    text: str | None
    """None for rules that were sent unchecked."""

    def ruleset(self) -> Ruleset | None:
        return None if self.text is None else parse(self.text)


class RunData(Stored):
    """What a run was shown and what was taken from it, kept with the task for whichever try sees the run end."""

    noun: ClassVar[str] = "record of a gate's data"
    key: ClassVar[str] = "glue_plus.quality_data"

    judged: str | None = None
    """The hash of the staged files when the run was started."""
    failed_rows: FailedRows | None = None
    """Set once they have been copied, as Glue's own table of them is then deleted."""


class GlueEngine(GateEngine):
    """Prepares an evaluation run, and reads its results. Starting the run and waiting for it are the caller's part.

    Send :meth:`start_request`, call :meth:`run_succeeded`, and then ask for the report. The last two may happen in
    another process, so all that they need of the first is kept in the task's store. Call :meth:`tidy_up` however the
    run ends.
    """

    def __init__(self, aws: Aws, gate: QualityGate, owner: GateOwner, data: GateData, task_store: StateStore) -> None:
        super().__init__(aws, gate, owner, data)
        self._task_store = task_store
        self._scratch = ScratchTables(aws, split_table(gate.table)[0], gate.catalog_id, data.task_instance)
        self._uses_scratch = gate.location is not None or gate.failed_rows is not None
        self._run_id: str | None = None
        self._result_ids: Sequence[str] = ()

    def start_request(self, *, rules_vary: bool) -> dict[str, Any]:
        """Store the gate's ruleset and temporary table if need be, and return the request that evaluates it.

        :param rules_vary: Whether another run of this gate may have other rules.
        """
        gate = self._gate
        if gate.location is None:
            check_filter(self._aws, gate.table, gate.catalog_id, gate.chosen_rows)
        rules = glue_rules(gate, self._owner, self._rulesets, rules_vary=rules_vary)
        references = gate.references
        sent = SentRules(text=None)
        if rules.checked is not None:
            references = gate.reference_tables(rules.checked)
            sent = SentRules(text=str(rules.checked))
        if rules.text is not None:
            deployer = Deployer(self._owner.dag_id, gate.adopt, self._owner.settings)
            self._rulesets.deploy(rules.name, gate.table, rules.text, deployer)
        if self._uses_scratch:
            self._prepare_scratch()
        request = self._request(rules.name, references)
        state_store.write(self._task_store, SentRules.key, sent.to_dict())
        return request

    def run_succeeded(self, run: RunStatus) -> None:
        """Take note of the run whose results the report is to have."""
        self._run_id = run.run_id
        self._result_ids = run.details["result_ids"]

    def report(self) -> Report:
        sent = SentRules.from_dict(state_store.read(self._task_store.get, SentRules.key))
        report = report_of(self._aws, self._result_ids, sent.ruleset())
        report = report.model_copy(update={"glue_run_id": self._run_id})
        if self._uses_scratch:
            report = self._with_run_data(report)
            self.tidy_up()
        return self._judged(report)

    def tidy_up(self) -> None:
        """Delete the temporary tables, which no run may need any more."""
        if self._gate.location is not None:
            self._scratch.drop(self._scratch.files)
        if self._rows:
            self._rows.discard()

    @cached_property
    def _rows(self) -> GlueRows | None:
        file = self._data.rows_file
        if file is None:
            return None
        return GlueRows(self._aws, self._data.catalog(), self._scratch, file, self._gate.max_failed_rows)

    def _prepare_scratch(self) -> None:
        from airflow_glue_plus.gates.audit.staged_files import StagedFiles
        from airflow_glue_plus.gates.audit.stand_in import create_stand_in

        self._scratch.drop_abandoned()
        if self._rows:
            self._rows.discard()  # Glue would add to the rows of an earlier try.
        audit = self._data.audit
        if isinstance(audit, StagedFiles):
            create_stand_in(self._aws, self._scratch, audit)
        state_store.write(self._task_store, RunData.key, RunData(judged=audit.judged if audit else None).to_dict())

    def _with_run_data(self, report: Report) -> Report:
        """Tell the audit which files the run judged, and return the report with its failed rows."""
        stored = state_store.read(self._task_store.get, RunData.key)
        # A run that began before the gate got these options has no record, and has judged none of the staged files.
        run_data = RunData() if stored is None else RunData.from_dict(stored)
        if self._data.audit:
            self._data.audit.judged = run_data.judged or ""
        if self._rows is None or report.status is Status.ERROR:
            return report
        if run_data.failed_rows is None:
            found = self._rows.collect(self._gate.table, failed_row_count(self._aws, self._result_ids))
            run_data = run_data.model_copy(update={"failed_rows": found})
            state_store.write(self._task_store, RunData.key, run_data.to_dict())
        return report.model_copy(update={"failed_rows": run_data.failed_rows})

    def _request(self, ruleset_name: str, references: Mapping[str, str]) -> dict[str, Any]:
        gate = self._gate
        options: dict[str, Any] = {"CompositeRuleEvaluationMethod": gate.composites.upper()}
        if gate.results_prefix:
            options["ResultsS3Prefix"] = gate.results_prefix
        if self._rows:
            options["RowLevelResults"] = self._rows.run_option()
        if gate.location is None:
            source = data_source(gate.table, gate.catalog_id, gate.chosen_rows)
        else:
            source = data_source(f"{self._scratch.database}.{self._scratch.files}", gate.catalog_id)
        request: dict[str, Any] = {
            "DataSource": source,
            "Role": gate.role,
            "RulesetNames": [ruleset_name],
            "AdditionalRunOptions": options,
            **capacity(gate.number_of_workers, gate.run_timeout),
        }
        if references:
            sources = {alias: data_source(table, gate.catalog_id) for alias, table in references.items()}
            request["AdditionalDataSources"] = sources
        return request
