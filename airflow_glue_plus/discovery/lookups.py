"""The connections and tables that scripts name, as the account has them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from threading import Lock
from typing import Any, TypeVar

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.client.faults import CallError
from airflow_glue_plus.aws.deployment.connections import PLACEMENT, find_connection
from airflow_glue_plus.discovery.table_facts import TableFacts, find_table
from airflow_glue_plus.jobs.connections import Connection
from airflow_glue_plus.lineage import Dataset, Endpoint
from airflow_glue_plus.lineage.endpoint import platform_of

T = TypeVar("T")
Json = Mapping[str, Any]


class Lookups:
    """Asks Glue for each connection and table once. A call that fails gives None, and is noted in ``failures``."""

    def __init__(self, aws: Aws) -> None:
        self.aws = aws
        self.failures: list[str] = []
        self._connections: dict[str, Json | None] = {}
        self._tables: dict[tuple[str | None, str], TableFacts | None] = {}
        self._table_locks: dict[tuple[str | None, str], Lock] = defaultdict(Lock)
        #: Whether a call has already waited as long as it may, as each of the rest would.
        self.has_outage = False
        self._without_schema: Dataset | None = None

    def sibling(self, without_schema: Dataset | None = None) -> Lookups:
        """Return look-ups for another thread. They share the tables that are found, but have their own failures.

        :param without_schema: A table whose columns they are not to tell.
        """
        other = Lookups(self.aws)
        other._tables = self._tables
        other._table_locks = self._table_locks
        other._without_schema = without_schema
        return other

    def connection(self, name: str) -> Json | None:
        """Return a connection as GetConnection gives it."""
        if name not in self._connections:
            self._connections[name] = self._try(lambda: find_connection(self.aws, name))
        return self._connections[name]

    def remember_connection(self, connection: Connection) -> None:
        """Answer for a described connection as Glue will after a deploy, though it may not be there yet."""
        # A deploy picks one of a VPC's subnets. Here it matters only whether there is one.
        placement = {PLACEMENT: {"SubnetId": connection.subnet or connection.vpc}}
        self._connections[connection.name] = {**connection.definition(), **placement}

    def table(self, dataset: Dataset) -> TableFacts | None:
        """Return the catalog table that a dataset names, if it is one and exists."""
        if dataset.platform != "glue":
            return None
        key = (dataset.account, dataset.name.lower())
        with self._table_locks[key]:
            if key not in self._tables:
                self._tables[key] = self._try(lambda: find_table(self.aws, dataset))
        return self._tables[key]

    def remember_table(self, table: TableFacts) -> None:
        """Keep a table of the account's own catalog that a listing gave, to save the call for it."""
        self._tables[None, table.dataset.name] = table

    def tables_among(self, datasets: tuple[Dataset, ...]) -> dict[Dataset, TableFacts]:
        """Return the catalog table of each dataset that has one."""
        found = {dataset: self.table(dataset) for dataset in datasets}
        return {dataset: table for dataset, table in found.items() if table}

    def endpoint(self, name: str) -> Endpoint | None:
        """Return the server that the connection of this name leads to."""
        connection = self.connection(name)
        return _endpoint_of(connection) if connection else None

    def columns(self, dataset: Dataset) -> list[str] | None:
        """Return the names of a catalog table's columns, if they are known."""
        table = self.table(dataset)
        if table is None or not table.columns or dataset == self._without_schema:
            return None
        return [column.name for column in table.columns]

    def note_failure(self, error: CallError) -> None:
        self.has_outage = error.fault.transient
        self.failures.append(str(error))

    def _try(self, look: Callable[[], T | None]) -> T | None:
        if self.has_outage:
            return None
        try:
            return look()
        except CallError as error:
            self.note_failure(error)
            return None


def _endpoint_of(connection: Json) -> Endpoint:
    """Read a connection's URL, and take what that lacks from its separate properties."""
    properties = connection.get("ConnectionProperties", {})
    first_broker = properties.get("KAFKA_BOOTSTRAP_SERVERS", "").partition(",")[0].strip()
    broker_host, _, broker_port = first_broker.partition(":")
    port = properties.get("PORT", broker_port)
    engine = properties.get("JDBC_ENGINE") or connection.get("ConnectionType", "")
    from_properties = Endpoint(
        platform_of(engine) or "jdbc",
        properties.get("HOST", broker_host) or None,
        int(port) if port.isdecimal() else None,
        properties.get("DATABASE"),
    )
    url = properties.get("JDBC_CONNECTION_URL") or properties.get("CONNECTION_URL", "")
    return Endpoint.from_url(url).filled_from(from_properties)
