"""Prepares Apache Spark. The JVM starts when the script first asks for it."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Callable
from typing import Any, Literal

import pyspark.context
import pyspark.sql.functions
import wrapt
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway

from .. import session_hooks, storage
from ..run import current, needs_sail, warn
from . import webhdfs

# Settings that describe AWS's cluster, or load code that is not here.
LEFT_OUT = (
    "spark.driver.extra",
    "spark.driver.memory",
    "spark.dynamicAllocation.",
    "spark.eventLog.",
    "spark.executor.",
    "spark.extraListeners",
    "spark.hadoop.fs.s3",
    "spark.jars",
    "spark.master",
    "spark.plugins",
    "spark.sql.catalog.",
    "spark.sql.catalogImplementation",
    "spark.sql.defaultCatalog",
    "spark.sql.extensions",
    "spark.sql.warehouse.dir",
    "spark.ui.",
)
S3_REGION = "spark.hadoop.fs.s3a.endpoint.region"  # every job has it, and there is only one S3 here
JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xms512m -Duser.timezone=UTC"
DEFAULTS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    "spark.master": "local[*]",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    **{
        f"spark.hadoop.fs.{scheme}.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme"
        for scheme in storage.S3_SCHEMES
    },
}
LOGGING = """
rootLogger.level = error
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %p %c{1}: %m%n%ex{3}
"""


def install(conf: dict[str, str]) -> None:
    run = current()
    folder = run.scratch()
    (folder / "log4j2.properties").write_text(LOGGING)
    gateway = webhdfs.serve()

    def mount(bucket: str) -> tuple[str, str]:
        return f"fs.viewfs.mounttable.{bucket}.linkFallback", f"{gateway}/{bucket}"

    def files(request: session_hooks.Request, native: Callable[[], Any]) -> Any:
        if request.format in ("avro", "delta", "iceberg"):
            raise needs_sail(f"the format {request.format}")
        for url in request.paths() if isinstance(request.paths(), list) else ():
            if (place := storage.in_s3(url)) and (context := SparkContext._active_spark_context):
                context._jsc.hadoopConfiguration().set(*mount(place[0]))  # it may be newer than the JVM
        return native()

    def rdd_files(direction: Literal["inputs", "outputs"]) -> Callable[..., Any]:
        def handler(_: object, given: dict[str, Any], native: Callable[[], Any]) -> Any:
            url = given.get("name") or given["path"]
            result = files(session_hooks.Request(options={"path": url}), native)
            storage.record(direction, url)
            return result

        return handler

    def launch(_script_conf: SparkConf | None = None) -> Any:
        # As on Glue, the script's own settings come too late to fetch packages or size the JVM.
        mounts = (mount(bucket["Name"]) for bucket in run.client("s3").list_buckets()["Buckets"])
        settings = {
            **DEFAULTS,
            "spark.app.name": run.job_name,
            "spark.driver.extraJavaOptions": f'{JVM_OPTIONS} "-Djava.io.tmpdir={folder}"',
            "spark.local.dir": str(folder),
            **{f"spark.hadoop.{name}": value for name, value in mounts},
            **{name: value for name, value in conf.items() if _applies(name, value)},
        }
        options = [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
        os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*options, "pyspark-shell"])
        return launch_gateway()  # type: ignore[no-untyped-call]

    os.environ.update(
        PYSPARK_PYTHON=sys.executable,
        SPARK_CONF_DIR=str(folder),
        SPARK_HOME=pyspark.__path__[0],
        SPARK_LAUNCHER_OPTS=JVM_OPTIONS.replace("-Xms512m", ""),
        SPARK_LOCAL_HOSTNAME="localhost",
        SPARK_LOCAL_IP="127.0.0.1",
    )
    pyspark.context.launch_gateway = launch  # type: ignore[attr-defined,assignment]
    wrapt.wrap_function_wrapper(SparkConf, "set", _set_if_it_applies)
    wrapt.wrap_function_wrapper(pyspark.sql.SparkSession.Builder, "getOrCreate", _build_with_what_applies)
    wrapt.wrap_function_wrapper(pyspark.sql.functions, "input_file_name", _input_file_name)
    session_hooks.install("pyspark.sql", files, files)
    for name in ("textFile", "wholeTextFiles", "binaryFiles"):
        session_hooks.hook(SparkContext, name, rdd_files("inputs"))
    session_hooks.hook(pyspark.RDD, "saveAsTextFile", rdd_files("outputs"))


def _applies(name: str, value: object) -> bool:
    current().note_setting(name, value)
    if name.startswith(LEFT_OUT) and name != S3_REGION:
        warn(f"The Spark setting {name} is left out.")
    return not name.startswith(LEFT_OUT)


def _set_if_it_applies(wrapped: Any, conf: SparkConf, args: Any, kwargs: Any) -> SparkConf:
    if _applies(*args, *kwargs.values()):
        wrapped(*args, **kwargs)
    return conf


def _build_with_what_applies(wrapped: Any, builder: Any, args: Any, kwargs: Any) -> Any:
    builder._options = {name: value for name, value in builder._options.items() if _applies(name, value)}
    return wrapped(*args, **kwargs)


def _input_file_name(wrapped: Any, _module: None, args: Any, kwargs: Any) -> Any:
    from ..data.frames import original_file

    return original_file(wrapped(*args, **kwargs))
