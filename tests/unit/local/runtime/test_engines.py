"""Runs the checks in in_job/ inside one job on each engine. Apache Spark is the judge of what Sail must give."""

import os
import shutil
from pathlib import Path

import pytest

from airflow_glue_plus.jobs.spark_defaults import default_settings

pytestmark = pytest.mark.slow

SCRIPT = """
    import os, sys
    import pytest
    from awsglue.utils import getResolvedOptions

    args = getResolvedOptions(sys.argv, ["folder", "only"])
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-q", "--tb=short", "--capture=sys", "--durations=5", "-p", "no:cacheprovider", "-k", args["only"]]
    sys.exit(pytest.main([args["folder"], *options]))
"""

SETTINGS = [
    "spark.sql.caseSensitive=false",
    "spark.custom.words=two words",
    "spark.jars.packages=a:b:1",
    # What a job's description makes of datalake_formats
    *(f"{name}={value}" for name, value in default_settings(5.0, None, ["delta", "iceberg"], {}).items()),
]


@pytest.mark.parametrize("engine", ["sail", "spark"])
def test_scripts_give_the_same_results_on(engine, run_script, local_glue):
    if engine == "spark" and not shutil.which("java"):
        pytest.skip("Apache Spark needs Java")
    local_glue.client("s3").put_object(Bucket="scripts", Key="helper.py", Body=b"def double(n):\n    return 2 * n\n")
    arguments = {
        "--folder": str(Path(__file__).with_name("in_job")),
        "--only": os.environ.get("IN_JOB_ONLY", "test"),
        "--extra-py-files": "s3://scripts/helper.py",
        "--enable-glue-datacatalog": "true",
        "--datalake-formats": "delta,iceberg",
        "--conf": " --conf ".join(SETTINGS),
    }
    run = run_script(SCRIPT, arguments, engine=engine)
    print(run["output"])
    assert run["JobRunState"] == "SUCCEEDED", run["error"][-3000:]
    assert run["output"].startswith({"sail": "Engine: Sail ", "spark": "Engine: Apache Spark 3.5"}[engine])
