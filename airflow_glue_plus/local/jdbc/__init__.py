"""Stand-ins for the databases that scripts reach by JDBC. No host that a URL names is ever looked up or called.

The server holds them: ``databases`` has the tables in DuckDB, and ``translation`` turns each vendor's SQL into
DuckDB's. A test and a run's process both reach them by control operations, with what ``messages`` defines.
"""
