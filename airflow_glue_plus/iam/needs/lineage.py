"""The needs of the task that sends the lineage of a whole account."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from airflow_glue_plus import work
from airflow_glue_plus.discovery import inventory
from airflow_glue_plus.discovery.patterns import NamePatterns, included
from airflow_glue_plus.iam import rights as may
from airflow_glue_plus.iam.jobs import JobGrants
from airflow_glue_plus.iam.needs.base import Needs
from airflow_glue_plus.iam.needs.fetches import grant_fetches
from airflow_glue_plus.iam.policy import ANY, from_pattern


class SyncLineageNeeds(Needs[work.SyncsLineage]):
    def airflow(self) -> None:
        patterns = NamePatterns(self._known(self.work.jobs), self._known(self.work.tables))
        if patterns.tables:
            self._tables(patterns)
        if patterns.jobs:
            self._jobs(patterns)

    def _known(self, patterns: Sequence[str]) -> list[str]:
        return [pattern for pattern in patterns if self.policy.knows(pattern)]

    def _tables(self, patterns: NamePatterns) -> None:
        for pattern in included(patterns.tables):
            # Listing is asked of a whole database, and a view may read any table that is listed.
            database = from_pattern(pattern.partition(".")[0])
            self.grants.catalog(may.LIST_CATALOG, f"{database}.{ANY}")
            self.grants.catalog(may.READ_SCHEMAS, f"{database}.{ANY}")
        aws = self.grants.aws
        with self.grants.tolerating("Reading the columns of Delta tables from their logs"):
            for listed in inventory.databases(aws):
                if ("database", listed["Name"]) not in patterns:
                    continue
                for table in inventory.tables(aws, listed["Name"]):
                    if ("table", table.dataset.name) in patterns:
                        self.grants.delta_log(table)

    def _jobs(self, patterns: NamePatterns) -> None:
        self.policy.allow(may.LIST_JOBS, ANY)
        for pattern in included(patterns.jobs):
            self.policy.allow(may.READ_JOBS, f"job/{from_pattern(pattern)}")
        with self.grants.tolerating("Reading the jobs' scripts"):
            for name in inventory.job_names(self.grants.aws):
                if ("job", name) in patterns:
                    job = JobGrants(self.grants, name, folder=Path.cwd(), idioms=self.work.idioms)
                    job.lineage_reader()
                    grant_fetches(job)
