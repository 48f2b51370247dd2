"""A script's reads and writes by JDBC. They go to the server's stand-ins, and never to the engine or the host named.

``client`` asks the server, and ``spark_io`` reads the options of Spark's reader and writer. ``awsglue`` has Glue's.
"""
