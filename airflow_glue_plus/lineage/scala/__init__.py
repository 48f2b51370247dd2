"""Follows Scala scripts, with the interpreter that follows Python.

``syntax`` and ``rewriting/`` make a Python syntax tree of the script::

    val table = if (full) "orders" else "changes"    ->    table = "orders" if full else "changes"
    spark.read.parquet(s"s3://lake/$table")          ->    spark.read.parquet(f"s3://lake/{table}")

What Python lacks becomes a call of a *form*, which ``interpreter`` supplies:

- ``values``: options, lazy values, and the script's methods and classes.
- ``library/``: Scala's and Java's libraries, AWS's SDK, and where Spark's calls differ from PySpark's.
- ``names``: imports, and what a name means that the script does not define.
- ``overloads`` and ``objects``: the script's methods, and its classes, traits and objects.
- ``programs``: which object is the program.
- ``control``: pattern matches and loops.

Spark's and Glue's calls have much the same names in both languages, so the same idioms and frame methods serve.
"""
