"""The needs of the tasks that evaluate, recommend and store data quality rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import ClassVar

from airflow_glue_plus import work
from airflow_glue_plus.aws.quality import scratch
from airflow_glue_plus.aws.quality.rulesets import Rulesets, own_name
from airflow_glue_plus.discovery import inventory
from airflow_glue_plus.gates.engine import stored_ruleset
from airflow_glue_plus.iam import rights as may
from airflow_glue_plus.iam.data import Grants
from airflow_glue_plus.iam.jobs import pass_role
from airflow_glue_plus.iam.needs.base import Needs, RoleNeeds, W
from airflow_glue_plus.iam.policy import ANY, Right
from airflow_glue_plus.lineage import Dataset
from airflow_glue_plus.options.descriptions import EMPTY
from airflow_glue_plus.paths.s3 import without_scheme
from airflow_glue_plus.quality.gate import RULE_OPTIONS
from airflow_glue_plus.quality.options import fixed_folder
from airflow_glue_plus.quality.rule_sources import is_template
from airflow_glue_plus.work import QualityEngine, as_text

# Runs and results are asked for by their ids, and IAM knows them only as any ruleset.
ANY_RULESET = f"dataQualityRuleset/{ANY}"
# A gate may cut its ruleset's name short and add a hash. This much of the name is always left as it is.
_STABLE_LENGTH = 240
_FILE_IN_RULE = re.compile(r'\bFile\w+ "(s3://[^"]+)"')
_SCRATCH_TABLES = scratch.PREFIX + ANY
_EVALUATING = (may.RUN_EVALUATIONS, may.WATCH_EVALUATIONS, may.READ_RESULTS)
_RECOMMENDING = (may.RUN_RECOMMENDATIONS,)


class TableReaderNeeds(Needs[W]):
    """The needs of a task that reads tables itself with ``engine="worker"``, and otherwise has Glue read them."""

    #: What Airflow's role needs to have Glue do the reading.
    glue_rights: ClassVar[tuple[Right, ...]]

    @property
    def engine(self) -> QualityEngine:
        raise NotImplementedError

    def datasets(self) -> Iterator[Dataset]:
        """Yield the tables and files that are read."""
        raise NotImplementedError

    def airflow(self) -> None:
        if self.engine.name == "worker":
            self._use_data()
            return
        for table in self.datasets():
            if table.platform == "glue":
                self.grants.catalog(may.READ_TABLES, table.name, table.account)
        self.policy.allow_each(self.glue_rights, ANY_RULESET)
        pass_role(self.grants, self.engine.role)

    def roles(self) -> Iterator[RoleNeeds]:
        if self.engine.name != "worker":
            yield RoleNeeds(self.engine.role, self._glue_role)

    def _table(self, name: str) -> Dataset:
        return Dataset("glue", name, account=self.engine.catalog_id or None)

    def _use_data(self) -> None:
        for dataset in self.datasets():
            self.grants.dataset(dataset, write=False)
        if self.engine.results_prefix:
            self.grants.folder(self.engine.results_prefix, write=True)

    def _glue_role(self) -> None:
        self._use_data()
        self.grants.table_connections()
        if may.RUN_RECOMMENDATIONS in self.glue_rights:  # AWS's least policy for recommendations has this
            self.policy.allow(may.CREATE_RULESETS, ANY)
        self.policy.allow_each((may.EVALUATE_QUALITY, may.PUBLISH_QUALITY), ANY_RULESET)
        self.policy.allow(may.READ_CODE, f"aws-glue-{ANY}")  # AWS keeps the evaluator's libraries there
        self.policy.allow(may.WRITE_LOGS, f"log-group:/aws-glue/data-quality/{ANY}")
        self.policy.allow(may.WRITE_METRICS, ANY)

    def _store_ruleset(self, name: str) -> None:
        self.policy.allow(may.CREATE_RULESETS, ANY)
        self.policy.allow_each((may.READ_RULESETS, may.CHANGE_RULESETS), f"dataQualityRuleset/{name}")


class GateNeeds(TableReaderNeeds[work.EvaluatesRules]):
    glue_rights = _EVALUATING

    def __init__(self, grants: Grants, evaluation: work.EvaluatesRules) -> None:
        super().__init__(grants, evaluation)
        gate = evaluation.gate
        self._staging = fixed_folder(gate.location)
        if gate.publish and self._staging:  # whoever reads the table will read from there
            grants.staging.setdefault(as_text(gate.table).lower(), []).append(self._staging)

    @property
    def engine(self) -> QualityEngine:
        gate = self.work.gate
        return QualityEngine(gate.engine, as_text(gate.role), as_text(gate.catalog_id), as_text(gate.results_prefix))

    def airflow(self) -> None:
        super().airflow()
        self._audit()
        self._failed_rows()
        gate = self.work.gate
        if gate.engine == "glue" and (gate.location is not None or gate.failed_rows is not None):
            self._in_database(may.KEEP_SCRATCH_TABLES, _SCRATCH_TABLES)
            self._in_database(may.LIST_TABLES, ANY)  # to find those that a task which died has left
        ruleset_name = as_text(gate.ruleset_name)
        table = as_text(gate.table)
        if ruleset_name:
            self.policy.allow(may.READ_RULESETS, f"dataQualityRuleset/{ruleset_name}")
        if gate.engine == "worker":
            return
        if ruleset_name and gate.rules is not None:
            self._store_ruleset(ruleset_name)
        elif self.policy.knows(table):  # the gate itself names its rules, or its copy of stored ones
            self._store_ruleset(own_name(table.lower(), self.work.owner)[:_STABLE_LENGTH] + ANY)

    def datasets(self) -> Iterator[Dataset]:
        gate = self.work.gate
        yield self._table(as_text(gate.table))
        if gate.location is not None:
            yield Dataset("s3", without_scheme(self._staging or as_text(gate.location)).rstrip("/"))
        if gate.references and self.policy.knows(gate.references):
            for name in gate.references.values():
                yield self._table(as_text(name))
        if gate.check_rules:  # rules that are not parsed cannot be searched
            yield from self._named_in_rules()

    def _audit(self) -> None:
        """Grant what Airflow's role needs for staged files and for publishing."""
        gate = self.work.gate
        table = self._table(as_text(gate.table))
        if gate.location is not None and gate.engine == "glue":
            # The files are listed, to see whether they change, and which of two folders is the newer.
            folders = [self._staging or as_text(gate.location)]
            if gate.publish and self.policy.knows(table.name):
                folders += self.grants.table_folders(table, write=False)
            for folder in folders:
                if self.policy.knows(folder):
                    self.policy.allow(may.LIST_BUCKETS, without_scheme(folder).partition("/")[0])
            if gate.publish:  # Parquet's footers are read too.
                self.grants.folder(folders[0], write=False)
        if not gate.publish:
            return
        is_partition = gate.location is not None and gate.partition != EMPTY
        self.grants.catalog(may.PUBLISH_PARTITIONS if is_partition else may.PUBLISH_TABLES, table.name, table.account)
        if gate.branch is not None and self.policy.knows(table.name):
            storage = self.grants.storage(table)
            if storage:
                self.policy.allow(may.WRITE_FILES, f"{without_scheme(storage).rstrip('/')}/metadata/{ANY}")

    def _failed_rows(self) -> None:
        folder = self.work.gate.failed_rows
        if folder is not None:
            self.grants.folder(fixed_folder(folder) or as_text(folder), write=True)

    def _glue_role(self) -> None:
        super()._glue_role()
        gate = self.work.gate
        if gate.location is not None:
            self._in_database(may.READ_TABLES, _SCRATCH_TABLES)
        if gate.failed_rows is not None:
            self._in_database(may.REGISTER_TABLES, _SCRATCH_TABLES)
        self._failed_rows()

    def _in_database(self, right: Right, tables: str) -> None:
        """Grant on tables beside the gate's own."""
        table = as_text(self.work.gate.table)
        if self.policy.knows(table):
            database = table.partition(".")[0]
            self.grants.catalog(right, f"{database}.{tables}", self.engine.catalog_id or None)

    def _named_in_rules(self) -> Iterator[Dataset]:
        gate = self.work.gate
        if is_template([getattr(gate, option) for option in ("ruleset_name", *RULE_OPTIONS)]):
            self.policy.leave_out("The rules are a template, so tables that only they name are not covered.")
            return
        with self.grants.tolerating("A table that only the rules name"):
            ruleset = gate.ruleset(stored_ruleset(gate, Rulesets(self.grants.aws, gate.catalog_id)))
            if not is_template(gate.references):
                yield from map(self._table, gate.reference_tables(ruleset).values())
            yield from map(Dataset.parse, _FILE_IN_RULE.findall(str(ruleset)))


class RecommendNeeds(TableReaderNeeds[work.RecommendsRules]):
    glue_rights = _RECOMMENDING

    @property
    def engine(self) -> QualityEngine:
        return self.work.engine

    def airflow(self) -> None:
        super().airflow()
        if self.work.ruleset_name:
            self._store_ruleset(self.work.ruleset_name)

    def datasets(self) -> Iterator[Dataset]:
        yield self._table(self.work.table)


class RulesPageNeeds(TableReaderNeeds[work.ManagesRules]):
    """The needs of the DAG behind the Data quality page, which may be asked about any table of its databases."""

    glue_rights = _EVALUATING + _RECOMMENDING

    @property
    def engine(self) -> QualityEngine:
        return self.work.engine

    def airflow(self) -> None:
        for database in self.work.databases or [ANY]:
            for right in (may.LIST_CATALOG, may.READ_TABLES):
                self.grants.catalog(right, f"{database}.{ANY}", self.engine.catalog_id or None)
        self.policy.allow_each((may.LIST_RULESETS, may.READ_RESULTS), ANY_RULESET)
        self._store_ruleset(ANY)
        super().airflow()

    def datasets(self) -> Iterator[Dataset]:
        yield from map(self._table, self.work.references)
        aws = self.grants.aws
        with self.grants.tolerating("Reading the tables"):
            if self.engine.catalog_id not in ("", aws.account_id):
                self.policy.leave_out("The tables of another account's catalog are not listed. Declare them as inputs.")
                return
            databases = self.work.databases or [database["Name"] for database in inventory.databases(aws)]
            for database in databases:
                self.grants.catalog(may.READ_TABLES, f"{database}.{ANY}")
                for table in inventory.tables(aws, database):
                    self.grants.lookups.remember_table(table)
                    if table.view_text is None:  # a view has no data of its own
                        yield table.dataset


class WatchEvaluationNeeds(Needs[work.WatchesEvaluation]):
    def airflow(self) -> None:
        self.policy.allow_each((may.WATCH_EVALUATIONS, may.READ_RESULTS), ANY_RULESET)


class WatchPartitionNeeds(Needs[work.WatchesPartition]):
    def airflow(self) -> None:
        self.grants.dataset(Dataset("glue", self.work.table, account=self.work.catalog_id or None), write=False)


class JobGateNeeds(Needs[work.JudgesJobResults]):
    def airflow(self) -> None:
        self.policy.allow(may.WATCH_JOBS, f"job/{self.work.job}")
        self.policy.allow(may.READ_RESULTS, ANY_RULESET)
        if self.work.table:
            self.grants.catalog(may.READ_SCHEMAS, self.work.table)
