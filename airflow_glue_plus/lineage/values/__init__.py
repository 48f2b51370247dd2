"""What a variable can hold while a script is followed, and what operators do to it.

A value that is known is Python's own: a string, a number, a tuple, a dict. The other kinds stand for what only a run
would know:

- ``date.today()`` is an ``Unknown``, with the reason "the clock".
- ``f"s3://lake/{date.today()}"`` is a string with a *hole*: ``s3://lake/``, and then that reason.
- ``"full" if date.today().day == 1 else "delta"`` is a ``Choice`` of two strings.
- ``spark.table("shop.orders")`` is a ``Frame``, which has no rows but knows where each column comes from.
- ``F.col("amount") * 2`` is a ``ColumnExpression`` that refers to ``amount``.

``frame`` (with ``origins`` and ``unnamed``), ``holes`` and ``kinds`` define these. ``unknowns`` and ``choices`` look
into them and merge them, and ``text``, ``columns`` and ``operations`` compute with them.
"""
