"""Stands in for SparkContext, which Sail lacks and nearly every Glue script makes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

from pyspark.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from pyspark.conf import SparkConf

from .. import storage
from ..data import decode
from ..run import current, needs_spark
from .files import find
from .rdd import Rdd

# These only tune a cluster.
IGNORED_METHODS = ("setCheckpointDir", "setJobDescription", "setJobGroup", "setLocalProperty", "setLogLevel")


class NoJvm:
    """Refuses on an instance, and is None on the class, which is how pyspark learns that there is no JVM."""

    def __get__(self, instance: object, owner: type) -> None:
        if instance is not None:
            raise needs_spark("calls into the JVM")


class SparkContext:
    """The commonest methods of pyspark's class. Scripts and pyspark also use some of its private names."""

    _jvm = _gateway = NoJvm()
    open_session: ClassVar[Callable[..., Any]]  # takes settings and returns the session; set by ``engine.install``
    _active_spark_context: ClassVar[SparkContext | None] = None
    master = "local"
    defaultParallelism = 2

    def __init__(self, master: str | None = None, appName: str | None = None, conf: Any = None, **_: Any) -> None:
        self._conf = conf or SparkConf()
        self._session = SparkContext.open_session(dict(self._conf.getAll()))
        self.appName = appName or current().job_name
        self.applicationId = current().run_id
        self.version = self._session.version
        hadoop: dict[str, Any] = {}  # these settings tune Hadoop's S3 client, which Sail does not use
        settings = SimpleNamespace(get=hadoop.get, set=hadoop.__setitem__, setBoolean=hadoop.__setitem__)
        self.java_context = SimpleNamespace(hadoopConfiguration=lambda: settings)
        self._jsc = self.java_context
        SparkContext._active_spark_context = self

    @classmethod
    def getOrCreate(cls, conf: Any = None) -> SparkContext:
        return cls._active_spark_context or cls(conf=conf)

    def stop(self) -> None:
        """Let the next context have settings of its own. Sail itself ends with the process."""
        SparkContext._active_spark_context = None
        current().spark_is_running = False

    def getConf(self) -> Any:
        return self._conf

    def parallelize(self, c: Iterable[Any], numSlices: int | None = None) -> Rdd:
        items = list(c)
        return Rdd(lambda: [items]).repartition(numSlices or self.defaultParallelism)

    def range(self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None) -> Rdd:
        numbers = range(start) if end is None else range(start, end, step)
        return self.parallelize(numbers, numSlices)

    def emptyRDD(self) -> Rdd:
        return Rdd(list)

    def wholeTextFiles(self, path: str, minPartitions: int | None = None) -> Rdd:

        storage.record("inputs", path)
        return self.parallelize((url, decode.text(decode.content(url))) for url in find(path.split(","), {}))

    def textFile(self, name: str, minPartitions: int | None = None) -> Rdd:
        return self.wholeTextFiles(name).flatMap(lambda file: decode.lines(file[1]))

    def broadcast(self, value: Any) -> SimpleNamespace:
        return SimpleNamespace(value=value, unpersist=_nothing, destroy=_nothing)

    def accumulator(self, value: Any, accum_param: AccumulatorParam[Any] | None = None) -> Accumulator[Any]:
        return _Accumulator(id(object()), value, accum_param or AddingAccumulatorParam(0))

    def addPyFile(self, path: str) -> None:
        copy = current().scratch() / Path(path).name
        copy.write_bytes(storage.read(storage.normalize(path)))
        entry = copy.parent if copy.suffix == ".py" else copy  # An archive goes on the path itself.
        sys.path.insert(0, str(entry))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in IGNORED_METHODS:
            return _nothing
        raise needs_spark(f"SparkContext.{name}")


class _Accumulator(Accumulator[Any]):
    def __reduce__(self) -> Any:
        raise needs_spark("accumulators inside DataFrame functions")  # the copy's sums would be lost


def _nothing(*_: Any, **__: Any) -> None:
    """Do nothing, for a call that only tunes a cluster."""
