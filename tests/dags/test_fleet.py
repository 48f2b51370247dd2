"""`glue-plus plan` and `deploy` beside the tasks, which deploy the same things when they run."""

import shutil
from pathlib import Path

import pytest

from tests.any_airflow import with_own_imports
from tests.fleet import Fleet

EXAMPLES = Path(__file__).parents[2] / "dags"


@pytest.fixture
def fleet(tmp_path, local_glue, monkeypatch, capsys):
    return Fleet(tmp_path, local_glue, monkeypatch, capsys)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_demos_dags_are_planned_deployed_edited_and_pruned(fleet, local_glue):
    shutil.copytree(EXAMPLES, fleet.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in fleet.folder.glob("*.py"):
        file.write_text(with_own_imports(file.read_text()))
    local_glue.load_table("flights.clean", {"carrier": ["UA"], "airline": ["United"], "arr_delay": [1]})
    ruleset = "ruleset/flights.clean.flights.check_flights_clean"

    actions = fleet.actions()
    assert (actions["job/clean_flights"], actions[ruleset]) == ("create", "create")
    assert actions["job/glue_plus_smoke"] == "at_run_time"
    assert {finding[0] for finding in fleet.findings} == {"incomplete"}
    fleet.deploy()
    assert len(fleet.jobs()) == 13
    assert set(fleet.actions("--check").values()) == {"unchanged", "at_run_time"}

    edit(fleet.folder / "scripts/clean.py", '.drop("year", "day")', '.drop("year", "day", "arr_delay")')
    edit(fleet.folder / "flights.py", "flow.when(rank.succeeded, run=report)", "")
    (fleet.folder / "trigger_scheduled.py").unlink()
    steps = fleet.plan("--check", code=1)
    assert '+    .drop("year", "day", "arr_delay")' in steps["job/clean_flights"]["diff"]
    assert (steps["job/delay_report"]["action"], steps["job/scheduled_close_month"]["action"]) == ("delete", "keep")
    assert fleet.findings[0] == (
        "breaks",
        "The job clean_flights stops writing the column arr_delay of s3://glue-plus-demo/staging/clean.",
        "The gate flights.check_flights_clean uses arr_delay.",
        "The job rank_delays (flights.rank_delays) uses arr_delay.",
    )

    fleet.deploy("--prune")
    assert sorted(fleet.writes()) == ["DeleteJob", "PutObject", "TagResource", "UpdateJob"]
    assert "delay_report" not in fleet.jobs()
    fleet.plan("--check")


def test_neither_a_run_nor_a_deploy_undoes_the_other(fleet, local_glue, run_dag, monkeypatch):
    monkeypatch.setenv("AIRFLOW__GLUE_PLUS__ROLE", "ProdRole")
    monkeypatch.setenv("AIRFLOW__GLUE_PLUS__TAGS", '{"stage": "prod"}')
    local_glue.load_table("shop.orders", {"id": [1]})
    local_glue.client("secretsmanager").create_secret(Name="shop", SecretString="{}")
    local_glue.script_run("*", times=None)
    local_glue.script_crawl("raw")
    fleet.dag(
        "etl",
        """
        shop = JdbcConnection("shop", url="jdbc:mysql://db/shop", secret="shop")
        arguments = {"run": "{{ run_id }}", "sql": "select 1 {# why #}\\r\\nfrom t\\n", "raw": literal("{{ x }}")}
        run(shell("load", role=None, connections=[shop], default_arguments=arguments, timeout="{{ 7 }}"))
        GlueRunCrawlerOperator(task_id="crawl", crawler=Crawler("raw", database="shop", targets=["s3://lake/raw/"]))
        GlueQualityGateOperator(task_id="gate", table="shop.orders", rules='Rules = [IsUnique "id"]')
        flow = Workflow("nightly")
        flow.on_demand(run=shell("native"))
        GlueDeployWorkflowOperator(task_id="flow", workflow=flow)

        @task.glue_job(job_type=PythonShellJob)
        def function():
            print("called")

        function()
        """,
    )
    fleet.deploy()
    assert set(fleet.actions().values()) == {"unchanged"}

    result = run_dag(fleet.load("etl"))

    assert result.state == "success", result.errors
    assert {name for name in fleet.writes() if not name.startswith("Start")} == set()
    assert local_glue.runs("load")[0]["Timeout"] == 7
    assert list(fleet.actions("--check").values()) == ["unchanged"] * 7
