"""What a Glue script reads and writes, down to columns, found without running it.

``extract`` is an interpreter that follows the script with stand-ins for what only a run has. A frame holds no rows,
only where each of its columns comes from. For::

    from pyspark.sql import functions as F
    orders = spark.table("shop.orders")
    daily = orders.groupBy("day").agg(F.sum("amount").alias("revenue"))
    daily.write.saveAsTable("marts.daily")
    daily.write.csv(f"s3://exports/{date.today()}")

``render(extract(script))`` gives::

    script
    ├── reads
    │   └── glue:shop.orders  (line 2)
    ├── writes
    │   └── glue:marts.daily  (line 4)
    │       └── from glue:shop.orders
    │           ├── day     ← day
    │           └── revenue ← amount
    └── unresolved
        └── line 5: the S3 path depends on the clock

Each part imports only those above it in this list. Start reading at ``values``, and then at ``interpreter``.

- ``urls/``: the grammars of databases' URLs.
- ``model``, ``endpoint``, ``idiom``, ``render``: the public values, and how they are printed.
- ``values/``: what a variable can hold, such as a frame, a string that is known in part, or a choice of values.
- ``documents``, ``fetching``: the files and lists from which a script takes names.
- ``datasets/``: names the datasets, and collects the result.
- ``machine``: the interpreter's state, and how both sides of a branch are followed.
- ``sql/``: follows SQL.
- ``io/``: the library calls that read and write, and the report of those that are not known.
- ``frames/``: what the methods of Spark, Glue and pandas do to columns.
- ``interpreter/``: follows Python.
- ``scala/``, ``studio``: rewrite Scala as Python, and add what Glue Studio says about a job.
- ``extraction``: puts these together.
"""

from airflow_glue_plus.lineage.endpoint import Endpoint
from airflow_glue_plus.lineage.extraction import extract
from airflow_glue_plus.lineage.idiom import Idiom
from airflow_glue_plus.lineage.model import ColumnEdge, Dataset, Flow, Lineage, Notice, Unresolved
from airflow_glue_plus.lineage.render import render

__all__ = ["ColumnEdge", "Dataset", "Endpoint", "Flow", "Idiom", "Lineage", "Notice", "Unresolved", "extract", "render"]
