"""A job by name whose script reports values."""

from airflow_glue_plus import GlueRunJobOperator
from airflow_glue_plus.compat.sdk import DAG

with DAG("results", schedule=None):
    GlueRunJobOperator(
        task_id="run", job="reporter", arguments={"day": "{{ dag_run.conf.day }}"}, results=True, deferrable=True
    )
