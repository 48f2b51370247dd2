"""
### Which New York airline ran latest in 2013?

Crawls the raw CSV files, cleans and joins the flights with PySpark, publishes them if they pass a quality gate, ranks
the airlines on Flex capacity, and writes a report from a Python shell job.

The data has real defects: 8,255 flights have no departure time, and 7,602 go to an airport that is not in the list.
They show as warnings. Raise **Minimum score** to 0.9, and the gate keeps them out: `flights.clean` stays as it was, and
the jobs after the gate do not run. Either way, the flights without a departure time are kept in `rejects/`.
"""

from airflow.sdk import Param

from airflow_glue_plus import (
    Action,
    Crawler,
    GlueWorkflowDag,
    PySparkEtlJob,
    PySparkFlexEtlJob,
    PythonShellJob,
    QualityGate,
    Workflow,
    job_params,
)

ROLE = "GlueJobRole"
FIXED = {"bucket": "glue-plus-demo"}

crawl = Crawler("raw_flights")
clean = PySparkEtlJob("clean_flights", script="scripts/clean.py", role=ROLE, non_overridable_arguments=FIXED)
gate = QualityGate(
    "flights.clean",
    rules="rules/flights.dqdl",
    references={"airports": "flights.airports"},
    location="s3://glue-plus-demo/staging/clean/{{ ti.xcom_pull('clean_flights', key='run_id') }}/",
    publish=True,
    failed_rows="s3://glue-plus-demo/rejects/",
    role=ROLE,
    min_score="{{ params.min_score }}",
)
rank = PySparkFlexEtlJob("rank_delays", script="scripts/rank.py", role=ROLE, non_overridable_arguments=FIXED)
report = PythonShellJob("delay_report", script="scripts/report.py", role=ROLE, non_overridable_arguments=FIXED)

last_day = Param(
    "2013-12-31",
    title="Last day",
    description="A day of 2013. Later flights are left out.",
    type="string",
    format="date",
    pattern="^2013-",
)
min_score = Param(
    0.8, title="Minimum score", description="The share of rules that must pass.", type="number", minimum=0, maximum=1
)
size = job_params(clean, max_workers=20)

flow = Workflow("flights", description="Clean, check and rank 336,776 flights", properties={"last_day": last_day})
flow.on_demand(run=crawl)
flow.when(crawl.succeeded, run=Action(clean, task=size.overrides))
flow.when(clean.succeeded, run=gate)
flow.when(gate.succeeded, run=rank)
flow.when(rank.succeeded, run=report)

dag = GlueWorkflowDag(
    flow, params={"min_score": min_score, **size}, doc_md=__doc__, tags=["glue-plus"], max_active_runs=1
)
