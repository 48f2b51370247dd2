"""Plans of tasks that ask for a script's results."""

from tests.fleet import SHELL


def test_results_change_no_job_and_a_task_that_cannot_get_them_is_named(fleet, monkeypatch):
    fleet.write("step.py", "from glue_plus import report\nreport(rows=1)\n")
    fleet.s3.put_object(Bucket="lake", Key="x.py", Body=b"")
    fleet.glue.create_job(Name="locked", Role="r", Command=SHELL, NonOverridableArguments={"--extra-py-files": ""})
    fleet.dag("etl", "run(shell('load'))")
    fleet.deploy()
    fleet.dag("etl", "run(shell('load'), results=True)\nrun('locked', 'locked', results=True)")

    assert fleet.actions("--check") == {"job/load": "unchanged"}
    [(kind, message, reason)] = fleet.findings
    assert (kind, message) == ("breaks", "The task etl.locked cannot get results:")
    assert "does not let runs add to --extra-py-files" in reason

    monkeypatch.delenv("AIRFLOW__GLUE_PLUS__ASSETS")
    fleet.dag("etl", "run('load', 'load', results=True)")
    fleet.plan()
    assert "results need a place in S3" in fleet.findings[0][2]
