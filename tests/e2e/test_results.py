"""Results under a real scheduler: two runs at once, and a clear."""

SCRIPT = """
import pathlib, sys
from glue_plus import report
if not pathlib.Path({silence!r}).exists():
    report(day=sys.argv[sys.argv.index("--day") + 1])
"""


def test_each_run_has_its_own_result_and_a_clear_forgets_it(airflow, local_glue, tmp_path):
    silence = tmp_path / "silence"
    script = SCRIPT.format(silence=str(silence))
    local_glue.client("s3").put_object(Bucket="glue-plus-demo", Key="reporter.py", Body=script.encode())
    local_glue.client("glue").create_job(
        Name="reporter",
        Role="GlueJobRole",
        Command={"Name": "pythonshell", "PythonVersion": "3.9", "ScriptLocation": "s3://glue-plus-demo/reporter.py"},
        ExecutionProperty={"MaxConcurrentRuns": 2},
    )

    monday, tuesday = (airflow.trigger("results", {"day": day}) for day in ("monday", "tuesday"))
    assert (monday.wait(), tuesday.wait()) == ("success", "success")
    assert [run.xcom("run")["result"] for run in (monday, tuesday)] == [{"day": "monday"}, {"day": "tuesday"}]

    silence.touch()
    monday.clear("run")
    monday.wait_for("run", "success", try_number=2)
    assert [run.xcom("run")["result"] for run in (monday, tuesday)] == [{}, {"day": "tuesday"}]
    assert len(local_glue.runs("reporter")) == 3
