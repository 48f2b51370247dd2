"""A workflow on one of Glue's cron schedules, which Unix cron cannot express."""

from airflow.sdk import Param

from airflow_glue_plus import Action, GlueWorkflowDag, PythonShellJob, Workflow

close_month = PythonShellJob("scheduled_close_month", script="scripts/trigger_step.py", role="GlueJobRole")

flow = Workflow(
    "trigger_scheduled",
    description="Runs at 18:30 UTC on the last weekday of each month, once it is unpaused.",
    properties={
        "currency": Param(
            "USD", type="string", pattern="^[A-Z]{3}$", title="Currency", description="Three capitals, as in EUR."
        ),
    },
)
# A manual run may have no logical date. It then closes the month in which it was started.
month = "{{ (dag_run.logical_date or dag_run.run_after).strftime('%Y-%m') }}"
flow.cron(
    "30 18 LW * ? *",
    run=Action(close_month, arguments={"month": month}, timeout=10),
    active=False,  # the DAG starts out paused
)

dag = GlueWorkflowDag(flow, tags=["glue-plus", "triggers"])
