"""Spark SQL over the tables of the Glue catalog, which neither engine can reach by itself.

``entry_points`` takes the script's calls. ``statements`` and ``definitions`` carry out what changes the catalog,
through ``saving`` and ``lakes``, and ``branches`` has Iceberg's. ``queries`` gives the engine the tables of a query
as temporary views.
"""
