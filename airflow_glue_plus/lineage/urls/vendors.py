"""The URLs that have hosts, a path and parameters. Each driver spells these in its own way.

::

    jdbc:postgresql://a:5432,b:5432/shop?currentSchema=sales&password=x
    jdbc:sqlserver://a\\east:1433;password={x;y};databaseName=shop
    jdbc:db2://a:50000/shop:currentSchema=sales;password=x;
    jdbc:teradata://a/DBS_PORT=1025,PASSWORD='x,y',DATABASE=shop
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import unquote, unquote_plus

from airflow_glue_plus.lineage.urls.keywords import BRACED, read_keywords
from airflow_glue_plus.lineage.urls.parts import (
    UnreadableUrl,
    UrlParts,
    database_name,
    first_address,
    schema_names,
    search_path_in,
    without_credentials,
)


@dataclass(frozen=True)
class Grammar:
    """One driver's way to write what follows ``//``. The names of parameters are in lower case."""

    #: The pattern at which the parameters start, and the characters that separate them.
    start: str = r"\?"
    separators: str = "&"
    #: The pattern of a quoted value, in which a separator ends nothing.
    quoted: str | None = None
    #: What the segments of the path are, in order.
    path: tuple[str, ...] = ("database",)
    #: The parameters that name each part. The first that is there goes before the address and the path.
    host: tuple[str, ...] = ()
    port: tuple[str, ...] = ()
    database: tuple[str, ...] = ()
    schema: tuple[str, ...] = ()


#: The URLs of SQLAlchemy, libpq, MongoDB and Kafka.
URI = Grammar(path=("database", "schema"), database=("database", "dbname", "service_name"), schema=("schema",))
#: What most drivers do, for one that is not listed.
USUAL = Grammar("[?;]", "&;", BRACED, database=("databasename", "database"), schema=("currentschema", "schema"))
#: By the driver's name in the URL, or else by its platform.
GRAMMARS = {
    "postgres": Grammar(database=("dbname", "pgdbname"), schema=("currentschema",)),
    "redshift": Grammar("[?;]", "&;", database=("dbname",), schema=("currentschema",)),
    "mysql": Grammar(database=("dbname",)),
    "mssql": Grammar(
        ";", ";", BRACED, host=("servername",), port=("portnumber", "port"), database=("databasename", "database")
    ),
    "jtds": Grammar(";", ";", database=("databasename",)),
    "db2": Grammar(r":(?=[a-zA-Z]\w*=)", ";", schema=("currentschema",)),
    "informix-sqli": Grammar(r":(?=[a-zA-Z]\w*=)", ";"),
    "as400": Grammar(";", ";", path=("schema",), database=("database name",), schema=("libraries",)),
    "teradata": Grammar("/", ",", "'(?:[^']|'')*'?", (), port=("dbs_port",), database=("database",)),
    "snowflake": Grammar(path=(), database=("db", "database"), schema=("schema",)),
    "hana": Grammar(path=(), database=("databasename",), schema=("currentschema",)),
    "vertica": Grammar(schema=("searchpath",)),
    "clickhouse": Grammar(database=("database",)),
    "cassandra": Grammar(),
    "trino": Grammar(path=("database", "schema")),
    "presto": Grammar(path=("database", "schema")),
    "hive": Grammar("[;?#]", ";?#"),
    "databricks": Grammar(";", ";", path=("schema",), database=("conncatalog",), schema=("connschema",)),
    "bigquery": Grammar(";", ";", path=(), database=("projectid",), schema=("defaultdataset",)),
}

#: MySQL's ``(host=a,port=1),(host=b)`` and ``address=(host=a)(port=1)``.
_KEYED_HOSTS = re.compile(r"\[?(?:,?(?:address=)?\([^()]*\))+\]?(?=[/?]|$)", re.I)
_FIRST_KEYED_HOST = re.compile(r"\[?(?:address=)?\((?:protocol=tcp[,)(]+)?host=([\w.-]+)(?:[,)(]+port=(\d+))?", re.I)
#: With ``jdbc:redshift:iam://``, a cluster and its region may take the place of host and port.
_CLUSTER_AND_REGION = re.compile(r"^([\w-]+):([a-z]{2}(?:-[a-z]+)+-\d)(?=/)")
_BIGQUERY_API = re.compile(r"^https?://[^;]*")


def read_url(platform: str, grammar: Grammar, text: str) -> UrlParts:
    """Read what follows a URL's ``//``."""
    text = without_credentials(_with_plain_hosts(platform, text), grammar.start)
    location, *rest = re.split(grammar.start, text, maxsplit=1)
    parameters = _parameters(grammar, "".join(rest))
    if "odbc_connect" in parameters:  # SQLAlchemy hands this to the driver as it is.
        return read_keywords(unquote_plus(parameters["odbc_connect"]))

    def parameter(names: tuple[str, ...]) -> str:
        return next((unquote(parameters[name]) for name in names if name in parameters), "")

    addresses, _, path = location.partition("/")
    if platform in ("hana", "cassandra"):  # Their hosts are separated by ";" and by "--".
        addresses = re.sub(";|--", ",", addresses)
    host, port = first_address(addresses or parameter(grammar.host))
    if parameter(grammar.port):
        _, port = first_address(f":{parameter(grammar.port)}")

    segments = [unquote(segment) for segment in path.split("/") if segment]
    if len(segments) > len(grammar.path):
        raise UnreadableUrl("its path has more parts than its driver takes")
    in_path = dict(zip(grammar.path, segments, strict=False))
    database = database_name(parameter(grammar.database) or in_path.get("database", ""))
    schemas = schema_names(parameter(grammar.schema) or in_path.get("schema", ""))
    return UrlParts(host, port, database, schemas or search_path_in(unquote_plus(parameters.get("options", ""))))


def _with_plain_hosts(platform: str, text: str) -> str:
    """Return the text with ``host:port`` in place of a driver's own way to name a server."""
    if platform == "redshift":
        return _CLUSTER_AND_REGION.sub(r"\1.\2", text)  # That is OpenLineage's name for the cluster.
    if platform == "bigquery":
        return _BIGQUERY_API.sub("", text)
    hosts = _KEYED_HOSTS.match(text)
    first = _FIRST_KEYED_HOST.match(text)
    if platform == "mysql" and hosts and first:
        address = ":".join(filter(None, first.groups()))
        return address + text[hosts.end() :]
    return text


def _parameters(grammar: Grammar, text: str) -> dict[str, str]:
    """Return the parameters by their names in lower case, without the quotes around a value."""
    other = f"[^{grammar.separators}]"
    quoted = grammar.quoted or "(?!)"  # The second matches nothing.
    pattern = rf"(?P<name>[^={grammar.separators}]+)=?\s*(?:(?P<quoted>{quoted}){other}*|(?P<plain>{other}*))"
    parameters = {}
    for found in re.finditer(pattern, text):
        value = found["quoted"][1:-1] if found["quoted"] else found["plain"]
        parameters[found["name"].strip().lower()] = value
    return parameters
