"""From the options of a read or write to the datasets that it names.

``store_of`` tells which kind of store the options describe, and one function for each kind reads the name::

    {"type": "postgresql", "url": "jdbc:postgresql://db/shop", "table": "orders"}  ->  postgres:shop.public.orders
    {"type": "s3", "path": "s3://lake/daily", "catalog_table": "daily", "writing": ""}
        ->  s3://lake/daily and glue:default.daily
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from airflow_glue_plus.lineage.datasets.connectors import connector_target, named_connector
from airflow_glue_plus.lineage.datasets.findings import Findings, Target
from airflow_glue_plus.lineage.datasets.spark_catalogs import spark_table
from airflow_glue_plus.lineage.datasets.switches import switched
from airflow_glue_plus.lineage.datasets.targets import (
    FILE_FORMATS,
    S3_URL_START,
    DatabaseServer,
    NamingOptions,
    are_names,
    endpoint_in,
    gap_for,
    glue_table,
    name_option,
    s3_target,
    with_location,
)
from airflow_glue_plus.lineage.endpoint import Endpoint, platform_of
from airflow_glue_plus.lineage.model import Dataset
from airflow_glue_plus.lineage.urls.parts import UNKNOWN_PART, UnreadableUrl, schema_names, search_path_in
from airflow_glue_plus.lineage.values.frame import split_name
from airflow_glue_plus.lineage.values.holes import HOLE, has_hole, hole

_NOT_STORED = frozenset({"console", "memory", "noop", "rate", "socket", "local"})
_ARN = re.compile(r"arn:[^:]*:[^:]*:(?P<region>[^:]*):(?P<account>[^:]*):[^/]*/(?P<name>[^/]*).*")
_HOST = re.compile(r"[\w.-]+")


def locate(findings: Findings, options: NamingOptions) -> list[Target]:
    """Return the datasets that the options name, with a gap for each whose name is not known."""
    find_targets = _STORES[store_of(options)]
    return [target for target in find_targets(findings, options) if target]


def store_of(options: NamingOptions) -> str:
    """Return the kind of store that the options describe, as a key of ``_STORES``. All SQL databases are "jdbc"."""
    kind = options.get("platform", options.get("type", "")).lower()
    if kind in _NOT_STORED:
        return "none"
    kind_words = set(re.split(r"[.-]", kind))
    platform = platform_of(kind) or _implied_platform(options)
    if named_connector(options):
        return "other"
    for store in _STORES:
        if store in kind_words or store == platform:
            return store
    if platform:
        return "jdbc"
    if kind_words & FILE_FORMATS or "hoodie.table.name" in options:
        return "s3"
    if "table" in options and options.get("url", "").startswith("jdbc:"):
        return "jdbc"
    if kind in ("", "file") or S3_URL_START.match(options.get("path", "")):
        return "s3"
    if "path" in options and has_hole(kind):
        return "s3"
    return "other"


def _implied_platform(options: NamingOptions) -> str | None:
    """Return the platform behind a custom or Marketplace connector, from options that only one has."""
    if "sfwarehouse" in options or "sfrole" in options:
        return "snowflake"
    if "cassandra" in options.get("driver", ""):
        return "cassandra"
    return None


def server_of(findings: Findings, options: NamingOptions) -> DatabaseServer:
    """Return the database that the options reach. Single options go before the URL, and that before the connection."""
    endpoint = endpoint_in(options.get("url", ""))
    connection = name_option(options, "connection")
    if connection:
        endpoint = endpoint.filled_from(findings.endpoint(connection))
    stated = _stated_platform(options)
    # Redshift is also reached through PostgreSQL's driver and URL.
    if endpoint.platform == "jdbc" or (endpoint.platform == "postgres" and stated == "redshift"):
        endpoint = replace(endpoint, platform=stated)
    if endpoint.platform == "oracle" and _is_oracle_dsn(options.get("url", "")):
        endpoint = endpoint_in(_as_oracle_url(options["url"])).filled_from(endpoint)
    endpoint = switched(_endpoint_in_options(options).filled_from(endpoint), options)
    server = DatabaseServer(findings, endpoint, connection)
    for statement in options.get("session_settings", "").split(";"):
        server = server.after(statement.strip()) or server
    return server


def _is_oracle_dsn(text: str) -> bool:
    """Tell whether a text is what Oracle's Python drivers take for a database, and not a URL or a user's name."""
    return not text.startswith(("jdbc", "oracle")) and bool(re.search(r"@|^\s*\(|^[\w.-]+:\d+/", text))


def _as_oracle_url(dsn: str) -> str:
    has_credentials = "@" in dsn and not dsn.lstrip().startswith("(")
    return f"jdbc:oracle:thin:{dsn}" if has_credentials else f"jdbc:oracle:thin:@{dsn}"


def _endpoint_in_options(options: NamingOptions) -> Endpoint:
    """Return what the options other than the URL say of the database."""
    host = options.get("host", "")
    port = options.get("port", "")
    endpoint = Endpoint(
        host=host if _HOST.fullmatch(host) else None,
        port=int(port) if port.isdecimal() else None,
        database=name_option(options, "database"),
        schema=name_option(options, "schema"),
    )
    try:
        schemas = schema_names(HOLE.sub(UNKNOWN_PART, options.get("currentschema", "")))
        schemas = search_path_in(HOLE.sub(UNKNOWN_PART, options.get("session_settings", ""))) or schemas
    except UnreadableUrl:
        schemas = (UNKNOWN_PART,)
    if schemas and not endpoint.schema:
        return replace(endpoint, schema=schemas[0], later_schemas=schemas[1:])
    return endpoint


def _stated_platform(options: NamingOptions) -> str:
    """Return the platform that options other than the URL name, or "jdbc"."""
    if "redshift" in options.get("host", "") or "clusteridentifier" in options or "workgroupname" in options:
        return "redshift"
    for role in ("platform", "type", "driver"):
        if platform := platform_of(options.get(role, "")):
            return platform
    return _implied_platform(options) or "jdbc"


def _files(findings: Findings, options: NamingOptions) -> Iterator[Target | None]:
    """Yield the path, and the catalog table that a write to it creates or updates."""
    path = options.get("path")
    writing = "writing" in options
    if path is not None and "://" not in path and "iceberg" in options.get("type", "") and not path.startswith("/"):
        # format("iceberg").load("shop.orders") takes a table's name.
        yield spark_table(findings, split_name(path), options["current_database"], options)
        return
    if "bucket" in options:
        url = f"s3://{options['bucket']}/{options.get('key', '')}"
        stored = s3_target(url, one_object=True, listed=not writing)
    elif path is not None:
        stored = s3_target(path, listed=not writing)
    else:
        stored = gap_for("the path", None, options.get("unknown"))
    yield stored
    if writing and "unknown" in options and "hudi" in options.get("type", ""):  # It may name a table to sync.
        yield gap_for("the catalog table", "glue", options["unknown"])

    table = options.get("catalog_table")
    hudi_syncs = options.get("hoodie.datasource.hive_sync.enable", "").lower()
    if table is None and hudi_syncs == "true":
        table = options.get("hoodie.table.name")
    if writing and table is not None and hudi_syncs != "false":
        yield with_location(glue_table(options.get("catalog_database", "default"), table, options), stored)


def _catalog(findings: Findings, options: NamingOptions) -> Iterator[Target | None]:
    """Yield the catalog table, and the path at which a write stores it."""
    stored = None
    if "path" in options and "writing" in options:
        stored = s3_target(options["path"])
    if "name" in options:
        table = spark_table(findings, split_name(options["name"]), options["current_database"], options)
    else:
        table = glue_table(options.get("database"), options.get("table"), options)
    yield with_location(table, stored)
    yield stored


def _database(findings: Findings, options: NamingOptions) -> Iterator[Target | None]:
    server = server_of(findings, options)
    if "table" not in options:
        yield gap_for("the table", server.endpoint.platform, options.get("unknown"))
        return
    parts = split_name(options["table"])
    if server.endpoint.platform == "cassandra" and has_hole(options.get("database", "")) and len(parts) == 1:
        parts = (options["database"], *parts)  # The gap then says what the keyspace depends on.
    if has_hole(options.get("schema", "")) and "." not in options["table"]:
        parts = (options["schema"], *parts)  # Or else the default schema would be taken for it.
    yield server.table(parts)


def _mongodb(findings: Findings, options: NamingOptions) -> Iterator[Target | None]:
    server = server_of(findings, options)
    # Spark's connector takes a URI that ends in /database.collection.
    namespace = server.endpoint.database or options.get("database", "")
    database, _, collection = namespace.partition(".")
    collection = options.get("table", collection)
    if are_names(collection):
        name = f"{database}.{collection}" if are_names(database) else collection
        yield Dataset("mongodb", name, server.endpoint.host, server.endpoint.port, server.connection)
    else:
        yield gap_for("the collection", "mongodb", collection, options.get("unknown"))


def _by_name_or_arn(platform: str, role: str, findings: Findings, options: NamingOptions) -> Iterator[Target | None]:
    """Yield a DynamoDB table, a Kinesis stream or a Firehose stream. ``role`` is the option that has its name."""
    name = options.get("arn") or options.get(role, "")
    if arn := _ARN.fullmatch(name):
        name = arn["name"]
        options = {"region": arn["region"], "account": arn["account"]}
    if "firehose" in options:  # Its client's put_record has the same name as that of Kinesis.
        yield from _by_name_or_arn("firehose", role, findings, {role: options["firehose"]})
    elif are_names(name):
        yield Dataset(platform, name, account=name_option(options, "account"), region=name_option(options, "region"))
    else:
        yield gap_for(f"the {role}", platform, name, options.get("unknown"))


def _kafka(findings: Findings, options: NamingOptions) -> Iterator[Target | None]:
    endpoint = endpoint_in("kafka://" + options.get("servers", "").rpartition("://")[2])
    connection = name_option(options, "connection")
    if connection:
        endpoint = endpoint.filled_from(findings.endpoint(connection))
    topics = re.findall(r'"([^"]+)"\s*:', options.get("assign", ""))  # {"orders": [0, 1]}
    if not topics:
        topics = [topic.strip() for topic in options.get("stream", "").split(",")]
    for topic in topics:
        if are_names(topic):
            yield Dataset("kafka", topic, endpoint.host, endpoint.port, connection)
        else:
            pattern = hole("a subscription pattern") if "subscribepattern" in options else None
            yield gap_for("the topic", "kafka", topic, pattern, options.get("unknown"))


_STORES: dict[str, Callable[[Findings, NamingOptions], Iterable[Target | None]]] = {
    "s3": _files,
    "glue": _catalog,
    "jdbc": _database,
    "mongodb": _mongodb,
    "dynamodb": partial(_by_name_or_arn, "dynamodb", "table"),
    "kinesis": partial(_by_name_or_arn, "kinesis", "stream"),
    "kafka": _kafka,
    "other": lambda findings, options: [connector_target(options)],
    "none": lambda findings, options: (),
}
