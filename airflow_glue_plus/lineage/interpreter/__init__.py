"""Follows Python code statement by statement, as Python would, but with values that may be unknown.

::

    env = getResolvedOptions(sys.argv, ["env"])["env"]    # "prod", from the run's arguments
    for table in ["orders", "refunds"]:                   # a known list, so there are two rounds
        df = spark.table(f"{env}_raw.{table}")            # an idiom: records an input, and gives its frame
        if df.count() > 0:                                # unknown, so both sides are followed
            df.write.parquet(f"s3://lake/{table}")        # an idiom: records an output

finds that ``prod_raw.orders`` flows into ``s3://lake/orders``, and ``prod_raw.refunds`` into ``s3://lake/refunds``.
Nothing of the script is run, and nothing that it names is imported.

``source`` parses the script, and ``core`` walks it through ``statements``, ``loops``, ``failures`` and
``expressions``. A call goes by what is called:

- ``functions``: the script's own functions and classes, whose bodies are followed.
- ``containers``: the methods of lists and dicts.
- ``external``: code that is not at hand. It tries ``fetches`` and the idioms of ``io``, then the standard library
  (``library``, with ``iteration``, ``native`` and ``arguments``), then ``frames``. What is left gives an unknown.
"""
