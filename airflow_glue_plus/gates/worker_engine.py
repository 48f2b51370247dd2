"""``engine="worker"``: a gate's rules are evaluated in this process, with DuckDB."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.storage import upload
from airflow_glue_plus.gates.engine import GateEngine, GateOwner, stored_ruleset
from airflow_glue_plus.gates.gate_data import GateData
from airflow_glue_plus.paths.s3 import s3_folder
from airflow_glue_plus.quality.baseline import Baseline
from airflow_glue_plus.quality.emptiness import with_counting_rule, without_counting_rule
from airflow_glue_plus.quality.gate import QualityGate
from airflow_glue_plus.quality.report import Report
from airflow_glue_plus.quality.rule_sources import is_dynamic

if TYPE_CHECKING:
    from airflow_glue_plus.gates.tables import TableEvaluator


class WorkerEngine(GateEngine):
    """Reads the tables and evaluates the rules when it is asked for its report.

    :param load_baseline: Returns what ``last()`` compares with. It is called only if a rule needs that.
    """

    def __init__(
        self,
        aws: Aws,
        gate: QualityGate,
        owner: GateOwner,
        data: GateData,
        evaluator: TableEvaluator,
        load_baseline: Callable[[], Baseline],
    ) -> None:
        super().__init__(aws, gate, owner, data)
        self._evaluator = evaluator
        self._load_baseline = load_baseline

    def report(self) -> Report:
        from airflow_glue_plus.quality.sources import RowKeeper  # loads pyarrow, so not while a DAG is parsed

        gate = self._gate
        audit = self._data.audit
        rows_file = self._data.rows_file
        ruleset = gate.ruleset(stored_ruleset(gate, self._rulesets))
        baseline = self._load_baseline() if is_dynamic(ruleset) else None
        report = self._evaluator.evaluate(
            with_counting_rule(ruleset),
            audit.scan() if audit else gate.table,
            references=gate.reference_tables(ruleset),
            partition_filter=gate.chosen_rows,
            composites=gate.composites,
            history=baseline.values if baseline else None,
            failed_rows=RowKeeper(gate.max_failed_rows, rows_file.write) if rows_file else None,
        )
        report = without_counting_rule(report, ruleset)
        if baseline:
            report = baseline.excusing_new_level(report)
        return self._judged(report.model_copy(update={"ruleset_name": gate.stored_ruleset_name}))

    def keep(self, report: Report) -> None:
        if self._gate.results_prefix:
            name = f"{report.time:%Y-%m-%dT%H-%M-%S.%fZ}-{self._owner.dag_id}-{self._owner.task_id}.json"
            uri = f"{s3_folder(self._gate.results_prefix)}{report.table}/{name}"
            upload(self._aws.s3, uri, json.dumps(report.to_dict()).encode())
