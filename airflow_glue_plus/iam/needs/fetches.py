"""What reading a job's lineage needs in order to fetch the files and lists from which its script takes names."""

from __future__ import annotations

from airflow_glue_plus.iam import rights as may
from airflow_glue_plus.iam.jobs import JobGrants
from airflow_glue_plus.iam.policy import ANY
from airflow_glue_plus.lineage.fetching import FileRequest, PropertiesRequest
from airflow_glue_plus.paths.s3 import without_scheme


def grant_fetches(job: JobGrants) -> None:
    """Grant each fetch that reading the script asks for, even one that the policy's author is denied."""
    if not job.found:
        return
    for request in job.found.fetches:
        if isinstance(request, FileRequest):
            job.policy.allow(may.READ_CODE, without_scheme(request.location))
        elif isinstance(request, PropertiesRequest):
            job.policy.allow(may.READ_RUN_PROPERTIES, f"workflow/{request.workflow}")
        elif request.database:
            job.grants.catalog(may.LIST_CATALOG, f"{request.database}.{ANY}")
        else:
            job.grants.catalog(may.LIST_CATALOG, f"{ANY}.{ANY}")
