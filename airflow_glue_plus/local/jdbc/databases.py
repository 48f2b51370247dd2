"""The tables of each database server that a JDBC URL has named, in an in-memory DuckDB that can reach nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import duckdb
import pyarrow as pa

from airflow_glue_plus.lineage.endpoint import DEFAULT_PORTS, Endpoint
from airflow_glue_plus.local.jdbc import translation
from airflow_glue_plus.local.jdbc.translation import Translated, quoted
from airflow_glue_plus.local.protocol.replies import Json, invalid

# These compare text without regard to letter case, unless they are set up otherwise.
CASE_BLIND = ("mssql", "mysql")
SEALED = {"enable_external_access": False, "autoinstall_known_extensions": False, "python_enable_replacements": False}
MODES = ("append", "overwrite", "truncate", "ignore", "error")
NEW_ROWS = "rows to be written"  # the name of a view that lasts as long as a write


class JdbcDatabase:
    """What one URL leads to: a server's tables, and the database and schema in which a bare name is looked for."""

    def __init__(self, endpoint: Endpoint, server: duckdb.DuckDBPyConnection) -> None:
        self._endpoint = endpoint
        self._server = server
        self._read: set[str] = set()
        self._changed: set[str] = set()

    def used(self) -> Json:
        """Return the platform, and the full names of the tables that have been read and changed through this object."""
        return {"platform": self._endpoint.platform, "inputs": sorted(self._read), "outputs": sorted(self._changed)}

    def read(self, table: str) -> pa.Table:
        """Return all rows of a table."""
        name = translation.table_name(self._endpoint, table)
        with self._transaction():
            return self._run(Translated(f"FROM {quoted(name)}", read=[name], changed=[])).to_arrow_table()

    def query(self, text: str) -> pa.Table:
        """Return the rows of a query in the vendor's SQL."""
        with self._transaction():
            return self._run(translation.query(self._endpoint, text)).to_arrow_table()

    def write(self, table: str, rows: pa.Table, mode: str, before: str, after: str) -> None:
        """Write rows, whose columns go by name, between two texts of statements. All of it happens, or none.

        :param mode: What to do if the table exists. ``overwrite`` makes it anew, and ``truncate`` keeps its columns.
        """
        if mode not in MODES:
            raise invalid(f"The mode of a JDBC write must be one of {', '.join(MODES)}, not {mode!r}.")
        name = translation.table_name(self._endpoint, table)
        first = translation.actions(self._endpoint, before)
        last = translation.actions(self._endpoint, after)
        with self._transaction():
            for statement in first:
                self._run(statement)
            self._put(name, rows, mode)
            for statement in last:
                self._run(statement)
            for temporary in self._tables("temporary"):  # They end with the session.
                self._server.execute(f"DROP TABLE {quoted(temporary)}")
                self._read.discard(temporary)
                self._changed.discard(temporary)

    def _put(self, name: str, rows: pa.Table, mode: str) -> None:
        exists = name in self._tables()
        if exists and mode == "error":
            raise invalid(f"The table {name} already exists. Write with the mode append or overwrite.")
        if exists and mode == "ignore":
            return
        self._check_columns(name, rows.schema)
        self._changed.add(name)
        if not rows.num_columns:  # an empty DynamicFrame
            return
        self._server.register(NEW_ROWS, _as_stored(rows))
        if not exists or mode == "overwrite":
            self._server.execute(f"CREATE OR REPLACE TABLE {quoted(name)} AS FROM {quoted(NEW_ROWS)}")
        else:
            if mode == "truncate":
                self._server.execute(f"DELETE FROM {quoted(name)}")
            self._server.execute(f"INSERT INTO {quoted(name)} BY NAME FROM {quoted(NEW_ROWS)}")
        self._server.unregister(NEW_ROWS)

    def _check_columns(self, name: str, schema: pa.Schema) -> None:
        """Refuse what Spark has no JDBC type for, and a name that DuckDB would change to make it unique."""
        names = [field.name.lower() for field in schema]
        for field in schema:
            is_postgres_array = self._endpoint.platform == "postgres" and pa.types.is_list(field.type)
            if pa.types.is_nested(field.type) and not is_postgres_array:
                raise invalid(f"Can't get a JDBC type for the column {field.name} of {name}, which is {field.type}.")
            if names.count(field.name.lower()) > 1:
                raise invalid(f"Cannot write {name}: the column '{field.name}' appears more than once.")

    def _run(self, statement: Translated) -> duckdb.DuckDBPyRelation:
        """Carry out a change, or return the rows of a query."""
        tables = self._tables()
        for name in statement.read:
            if name not in tables:
                held = ", ".join(tables) or "no tables"
                raise invalid(
                    f"The stand-in for {self._address()} has no table {name}. It has {held}. "
                    "Give it one with load_jdbc(url, table, rows)."
                )
        self._read.update(statement.read)
        self._changed.update(statement.changed)
        return self._server.sql(statement.sql)

    def _tables(self, condition: str = "true") -> list[str]:
        found = self._server.execute(f"SELECT table_name FROM duckdb_tables() WHERE {condition} ORDER BY 1")
        return [name for (name,) in found.fetchall()]

    def _address(self) -> str:
        """Name the server in a message. Its URL may hold a password."""
        return f"{self._endpoint.platform} at {self._endpoint.host or 'this URL'}"

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._server.begin()
        try:
            yield
        except Exception as error:
            self._server.rollback()
            if not isinstance(error, duckdb.Error):
                raise
            reason = str(error).partition("\n\n")[0]  # The rest shows DuckDB's SQL, which the script did not write.
            raise invalid(f"The stand-in for {self._address()} refused the SQL or the rows. {reason}") from None
        self._server.commit()


class JdbcServers:
    """The servers of one embedded Glue, each made when a URL first names it."""

    def __init__(self) -> None:
        self._servers: dict[str, duckdb.DuckDBPyConnection] = {}

    def open(self, url: str, database: str | None = None) -> JdbcDatabase:
        """Return what a URL leads to. ``database`` takes the place of the URL's own."""
        if not re.match(r"jdbc[\w-]*:\w", url.strip()):
            raise invalid("A JDBC URL starts with jdbc: and a vendor, as in jdbc:postgresql://host:5432/shop.")
        endpoint = Endpoint.from_url(url)
        if database:
            endpoint = replace(endpoint, database=database)
        key = re.split(r"[;?]", url.strip())[0]  # for a URL with no host, such as jdbc:h2:mem:shop
        if endpoint.host:
            key = f"{endpoint.platform} {endpoint.host.lower()} {endpoint.port or DEFAULT_PORTS.get(endpoint.platform)}"
        if key not in self._servers:
            self._servers[key] = _new_server(endpoint.platform)
        return JdbcDatabase(endpoint, self._servers[key])

    def close(self) -> None:
        for server in self._servers.values():
            server.close()


def _new_server(platform: str) -> duckdb.DuckDBPyConnection:
    server = duckdb.connect(":memory:", config={**SEALED, "threads": 1})
    server.execute("SET TimeZone = 'UTC'")
    if platform in CASE_BLIND:
        server.execute("SET default_collation = 'nocase'")
    server.execute("SET lock_configuration = true")
    return server


def _as_stored(rows: pa.Table) -> pa.Table:
    """Return rows with the types of a table that Spark makes: times have no zone, and a column of nulls is text."""
    fields = []
    for field in rows.schema:
        if pa.types.is_timestamp(field.type):
            field = field.with_type(pa.timestamp("us"))
        elif pa.types.is_null(field.type):
            field = field.with_type(pa.string())
        fields.append(field)
    return rows.cast(pa.schema(fields), safe=False)
