"""The needs of the tasks that deploy, run and watch jobs and crawlers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from airflow_glue_plus import work
from airflow_glue_plus.discovery import inventory
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.iam import rights as may
from airflow_glue_plus.iam.crawlers import CrawlerGrants
from airflow_glue_plus.iam.data import Grants
from airflow_glue_plus.iam.jobs import JobGrants
from airflow_glue_plus.iam.needs.base import Needs, RoleNeeds
from airflow_glue_plus.iam.needs.fetches import grant_fetches
from airflow_glue_plus.iam.policy import ANY, Policy, Right
from airflow_glue_plus.jobs.reporting import MODULE_FILES, results_folder, results_prefix
from airflow_glue_plus.lineage import Dataset
from airflow_glue_plus.paths.s3 import without_scheme


class DeployJobNeeds(Needs[work.DeploysJob]):
    def __init__(self, grants: Grants, deploy: work.DeploysJob) -> None:
        super().__init__(grants, deploy)
        self.job = JobGrants(grants, deploy.job, folder=deploy.folder)
        # What the script lacks is the business of the job's own role, so it is not listed in this policy.
        JobGrants(grants.aside(), deploy.job, folder=deploy.folder).note_locations()

    def airflow(self) -> None:
        self.policy.knows(self.job.name)  # lists a job that comes from a template, of which nothing is granted
        self.job.deployer()

    def roles(self) -> Iterator[RoleNeeds]:
        if self.job.definition:
            yield RoleNeeds(self.job.definition["Role"], self.job.own_role)


class RunJobNeeds(Needs[work.RunsJob]):
    def __init__(self, grants: Grants, run: work.RunsJob) -> None:
        super().__init__(grants, run)
        self.job = _grants_of_run(grants, run)
        # What the script lacks is listed later, and only in a policy that depends on the script.
        _grants_of_run(grants.aside(), run).note_locations()

    def airflow(self) -> None:
        self.job.deployer()
        self.job.runner()
        if self.work.reads_logs:
            self.job.log_reader()
        if self.work.reads_lineage:
            self.job.lineage_reader()
            grant_fetches(self.job)
        self._function_result(may.READ_FILES)
        if prefix := self._reporting_prefix():
            self._reports(prefix, of_module=may.UPLOAD_CODE, of_results=may.READ_FILES)
            # Without this, S3 answers "access denied" for the file of a script that never reported.
            self.policy.allow(may.LIST_BUCKETS, prefix.partition("/")[0])

    def roles(self) -> Iterator[RoleNeeds]:
        if self.job.definition:
            yield RoleNeeds(self.job.definition["Role"], self._job_role)

    def _job_role(self) -> None:
        self.job.own_role()
        self._function_result(may.WRITE_FILES)
        if prefix := self._reporting_prefix():
            self._reports(prefix, of_module=may.READ_CODE, of_results=may.WRITE_FILES)

    def _reporting_prefix(self) -> str | None:
        """Return ``bucket/prefix`` of the files through which the script reports, if it does and that is known."""
        if not self.work.results:
            return None
        try:
            prefix = results_prefix(self.job.name, self.work.results, self.job.assets)
        except InputError as refusal:
            self.policy.leave_out(str(refusal))
            return None
        if not self.policy.knows(prefix):
            return None
        return without_scheme(prefix).rstrip("/")

    def _reports(self, prefix: str, *, of_module: Right, of_results: Right) -> None:
        self.policy.allow(of_module, *(f"{prefix}/{ANY}/{name}" for name in MODULE_FILES))
        self.policy.allow(of_results, f"{results_folder(prefix, self.job.name)}/{ANY}")

    def _function_result(self, right: Right) -> None:
        """Grant on the place in S3 through which a function that runs as a job hands its result back."""
        if self.work.stores_result and self.job.assets:
            self.policy.allow(right, f"{results_folder(without_scheme(self.job.assets), self.job.name)}/{ANY}")


def _grants_of_run(grants: Grants, run: work.RunsJob) -> JobGrants:
    return JobGrants(
        grants,
        run.job,
        run.arguments if grants.policy.knows(run.arguments) else None,
        folder=run.folder,
        security_configuration=run.security_configuration,
        inputs=_known_datasets(grants.policy, run.inputs),
        outputs=_known_datasets(grants.policy, run.outputs),
        idioms=run.idioms,
        source=run.source,
    )


def _known_datasets(policy: Policy, datasets: Sequence[Dataset | str]) -> list[Dataset | str]:
    """Return the datasets that are no templates. The whole list may be one too."""
    if not policy.knows(datasets):
        return []
    return [dataset for dataset in datasets if policy.knows(dataset)]


class WatchJobNeeds(Needs[work.WatchesJob]):
    def airflow(self) -> None:
        self.policy.allow(may.WATCH_JOBS, f"job/{self.work.job}")


class StopJobNeeds(Needs[work.StopsJob]):
    def airflow(self) -> None:
        self.policy.allow_each((may.WATCH_JOBS, may.STOP_JOBS), f"job/{self.work.job}")


class ResetBookmarkNeeds(Needs[work.ResetsBookmark]):
    def airflow(self) -> None:
        self.policy.allow(may.READ_JOBS, f"job/{self.work.job}")
        self.policy.allow(may.RESET_BOOKMARKS, ANY)


class WatchCrawlerNeeds(Needs[work.WatchesCrawler]):
    def airflow(self) -> None:
        self.policy.allow(may.WATCH_CRAWLERS, f"crawler/{self.work.crawler}")


class RunCrawlerNeeds(Needs[work.RunsCrawler]):
    def __init__(self, grants: Grants, run: work.RunsCrawler) -> None:
        super().__init__(grants, run)
        self.name = work.as_text(run.crawler)
        self.described = None if isinstance(run.crawler, str) else CrawlerGrants(grants, run.crawler)

    def airflow(self) -> None:
        self.policy.allow_each((may.WATCH_CRAWLERS, may.RUN_CRAWLERS), f"crawler/{self.name}")
        if self.described:
            self.described.deployer()
        database = self._database()
        if database and self.policy.knows(database):  # its tables are listed for OpenLineage
            self.grants.catalog(may.LIST_CATALOG, f"{database}.{ANY}")

    def roles(self) -> Iterator[RoleNeeds]:
        if self.described:
            yield RoleNeeds(self.described.role, self.described.own_role)
        elif role := crawler_role(self.grants, self.name):
            yield self._not_covered(role, f"The crawler {self.name!r} runs under this role, and is not covered.")

    def _database(self) -> str | None:
        if self.described:
            return self.described.database
        if self.policy.knows(self.name):
            with self.grants.tolerating("Listing the crawler's tables for OpenLineage"):
                return inventory.crawler(self.grants.aws, self.name).get("DatabaseName")
        return None


def crawler_role(grants: Grants, name: str) -> str | None:
    """Return the role that a crawler has in Glue. If that cannot be told, it is listed."""
    if grants.policy.knows(name):
        with grants.tolerating(f"What the crawler {name!r} uses"):
            return inventory.crawler(grants.aws, name)["Role"]
    return None
