"""Starts Sail inside this process, and points pyspark's entry points at it."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import pyspark
import pyspark.sql.functions
from pysail.spark import SparkConnectServer
from pyspark.sql.connect.catalog import Catalog
from pyspark.sql.connect.column import Column
from pyspark.sql.connect.conf import RuntimeConf
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.session import SparkSession

from .. import session_hooks
from ..hooks import unhooked
from ..internals import classic
from ..run import current
from ..sql_context import SqlContext
from . import dataframes, expressions, files, repairs, sql_text
from .context import NoJvm, SparkContext
from .rdd import Rdd

DEFAULTS = {"spark.sql.ansi.enabled": "false", "spark.sql.session.timeZone": "UTC"}


def install(conf: dict[str, str]) -> None:
    """Prepare pyspark for Sail, with the settings of ``--conf``. Sail starts when the script first needs it."""
    run = current()
    for name, value in conf.items():
        run.note_setting(name, value)
    os.environ.update(
        AWS_ALLOW_HTTP="true",
        AWS_ENDPOINT=run.endpoint_url,
        RUST_LOG="error",
        SAIL_CATALOG__DEFAULT_CATALOG="spark_catalog",
        SAIL_CATALOG__LIST='[{name="spark_catalog",type="memory",initial_database=["default"]},'
        f'{{name="lake",type="glue",region="{run.region}",endpoint_url="{run.endpoint_url}"}}]',
        SPARK_CONNECT_MODE_ENABLED="1",
    )

    @cache
    def start() -> tuple[SparkConnectServer, SparkSession]:
        """Start Sail once. The cache holds the server too, so that it lives as long as the process."""
        server = SparkConnectServer("127.0.0.1", 0)
        server.start()
        host, port = server.listening_address
        spark: Any = SparkSession.builder.remote(f"sc://{host}:{port}").getOrCreate()
        for name, value in {"spark.app.name": run.job_name, **DEFAULTS, **conf}.items():
            spark.conf.set(name, value)
        spark.udf.register("initcap", repairs.initcap)
        return server, spark

    def session(settings: dict[str, Any] | None = None) -> SparkSession:
        with unhooked():
            _, spark = start()
            for name, value in (settings or {}).items():
                run.note_setting(name, value)
                spark.conf.set(name, str(value))
        run.spark_is_running = True
        return spark

    SparkContext.open_session = staticmethod(session)
    _replace_classic_entry_points(session)
    _complete_connect_session()
    expressions.install()
    dataframes.install()
    run.adapt_sql = sql_text.repair
    session_hooks.install("pyspark.sql.connect", RuntimeConf, files.read, files.write)


def _replace_classic_entry_points(session: Callable[..., SparkSession]) -> None:
    """Make the names that scripts import from pyspark, in every module that has them, lead to Sail."""
    sql = pyspark.sql
    _set_on([pyspark, pyspark.context, sql.functions], SparkContext=SparkContext)
    _set_on([pyspark, pyspark.rdd], RDD=Rdd)
    _set_on([pyspark, sql, sql.context], SQLContext=SqlContext, HiveContext=SqlContext)
    _set_on([sql, sql.dataframe, sql.functions], DataFrame=DataFrame)
    _set_on([sql, sql.functions], Column=Column)

    def build(builder: pyspark.sql.SparkSession.Builder) -> SparkSession:
        return session(classic.builder_options(builder))

    _set_on([sql.SparkSession], __new__=lambda *_, **__: session())
    _set_on([sql.SparkSession.Builder], getOrCreate=build, create=build)


def _complete_connect_session() -> None:
    """Give Spark Connect's session what scripts expect of a classic one, private names included."""
    context = property(lambda _: SparkContext.getOrCreate())
    _set_on(
        [SparkSession],
        newSession=lambda spark: spark,
        stop=lambda _: SparkContext.getOrCreate().stop(),
        sparkContext=context,
        _sc=context,
        _jsc=property(lambda _: SparkContext.getOrCreate().java_context),
        _jvm=NoJvm(),
        _jsparkSession=NoJvm(),
    )
    _set_on([Catalog], cacheTable=_do_nothing, clearCache=_do_nothing, uncacheTable=_do_nothing)


def _set_on(owners: list[object], **attributes: object) -> None:
    for owner in owners:
        for name, value in attributes.items():
            setattr(owner, name, value)


def _do_nothing(*_: object, **__: object) -> None:
    pass
