"""Which needs each kind of task has. A subclass has those of its nearest listed base."""

from __future__ import annotations

import airflow_glue_plus as public
from airflow_glue_plus.policies import jobs, quality, transfers
from airflow_glue_plus.policies.needs import Needs
from airflow_glue_plus.sensors.event_batch import GlueTakeEventBatchOperator
from airflow_glue_plus.ui.tasks import EvaluateRuleset, RecommendRules, SyncRules

NEEDS: dict[type, type[Needs] | None] = {
    public.GlueRunJobOperator: jobs.RunJob,
    public.GlueDeployJobOperator: jobs.DeployJob,
    public.GlueStopJobOperator: jobs.StopJob,
    public.GlueResetBookmarkOperator: jobs.ResetBookmark,
    public.GlueJobRunSensor: jobs.WatchJob,
    public.GlueRunCrawlerOperator: jobs.RunCrawler,
    public.GlueCrawlerSensor: jobs.WatchCrawler,
    public.GlueDeployWorkflowOperator: jobs.DeployWorkflow,
    public.GlueRunWorkflowOperator: jobs.RunWorkflow,
    public.GlueWorkflowRunSensor: jobs.WatchWorkflow,
    public.GlueEventBatchSensor: jobs.ReadQueue,
    GlueTakeEventBatchOperator: jobs.ReadQueue,
    public.GlueSyncLineageOperator: jobs.SyncLineage,
    public.GlueQualityGateOperator: quality.Gate,
    public.GlueJobQualityGateOperator: quality.JobGate,
    public.GlueRecommendRulesOperator: quality.Recommend,
    public.GlueQualityRunSensor: quality.WatchEvaluation,
    EvaluateRuleset: quality.RulesPage,
    # These two are in the same DAG, whose needs are all listed above.
    RecommendRules: None,
    SyncRules: None,
    public.DynamoDBExportOperator: transfers.Export,
    public.DynamoDBImportOperator: transfers.Import,
}
