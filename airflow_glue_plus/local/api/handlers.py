"""Gathers the handlers. A module registers its own when it is imported, so a new one must be listed here."""

from __future__ import annotations

from collections.abc import Mapping

from airflow_glue_plus.local.api import (  # noqa: F401
    classifiers,
    cloudwatch_logs,
    connections,
    controls,
    crawlers,
    databases,
    job_runs,
    jobs,
    quality_results,
    quality_rulesets,
    quality_runs,
    tables,
    tags,
    workflow_runs,
    workflow_triggers,
    workflows,
)
from airflow_glue_plus.local.api.registry import REGISTERED
from airflow_glue_plus.local.state.cloud import Handler


def all_handlers() -> Mapping[tuple[str, str], Handler]:
    """Return every handler, by service and operation."""
    return REGISTERED
