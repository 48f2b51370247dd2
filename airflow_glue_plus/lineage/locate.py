"""From the options of a read or write to the datasets that it names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from airflow_glue_plus.lineage import endpoint
from airflow_glue_plus.lineage.endpoint import Endpoint, platform_of
from airflow_glue_plus.lineage.findings import Findings, Gap, Target
from airflow_glue_plus.lineage.frames import split_name
from airflow_glue_plus.lineage.model import Dataset
from airflow_glue_plus.lineage.use_log import escape_glob
from airflow_glue_plus.lineage.values import HOLE, LISTED, has_hole, hole, is_text, reason_of, words

#: Options by role, as text that may have holes.
Options = Mapping[str, str]

FILE_FORMATS = words("s3 parquet orc csv json text avro xml delta hudi iceberg binaryfile excel glueparquet")
_NOT_STORED = frozenset({"console", "memory", "noop", "rate", "socket", "local"})
_ICEBERG_METADATA = words("snapshots history files manifests partitions refs changes metadata_log_entries")
_S3 = re.compile(r"s3[an]?://(?:[^/@]*:[^@]*@)?", re.I)
_BUCKET = re.compile(r"[\w.-]+|arn:aws[\w:-]+")
_WILDCARD = re.compile(r"/[^/]*[*?{\[]")
_PLAIN_NAME = re.compile(r"[^\x00-\x1f;'=<>{}()*]{1,300}")


def gap(what: str, platform: str | None, *names: str | None, prefix: str | None = None) -> Gap:
    reason = reason_of(*names)
    return Gap(
        f"{what} depends on {reason}" if reason else f"{what} is missing or is not a name", platform, prefix or None
    )


def _named(*names: str | None) -> bool:
    return all(name and is_text(name) and _PLAIN_NAME.fullmatch(name) for name in names)


def _known(options: Options, role: str) -> str | None:
    return options[role] if _named(options.get(role)) else None


def s3(url: str, one_object: bool = False, listed: bool = False) -> Target | None:
    """None for a path that is not in S3. With ``listed``, the keys that a listing gave stand for its prefix."""
    url = url.strip()
    scheme = _S3.match(url)
    if not scheme:
        return gap("the path", None, url) if HOLE.match(url) else None
    name, glob = url[scheme.end() :], None
    has_wildcards = not one_object  # In a key, and in the prefix of a listing of keys, each character is plain.
    if listed and name.endswith(hole(LISTED)):
        name, one_object = name.removesuffix(hole(LISTED)), False
        glob = _starting_with(name)
    if re.search(r"\$\{|\{\{|<.*>", name):
        return Gap("the S3 path holds a template's placeholder", "s3")
    if not _BUCKET.fullmatch(HOLE.sub("x", name).partition("/")[0]):
        return Gap("the S3 path has no bucket's name at its start", "s3")
    if has_wildcards and (pattern := _WILDCARD.search(HOLE.split(name)[0])):
        name, glob = name[: pattern.start()], name.strip("/")
    if has_hole(name):
        return gap("the S3 path", "s3", name, prefix=HOLE.split(name)[0])
    return Dataset("s3", name.strip("/"), s3_kind="object" if one_object else "prefix", glob=glob)


def _starting_with(prefix: str) -> str:
    """Return the glob for the keys that start with ``bucket/prefix``."""
    bucket, _, start = prefix.partition("/")
    return f"{bucket}/{escape_glob(start)}*"


def glue(database: str | None, table: str | None, options: Options) -> Target:
    if not _named(database, table):
        prefix = f"{database}.{HOLE.split(table or '')[0]}" if _named(database) else None
        return gap("the catalog table", "glue", database, table, options.get("unknown"), prefix=prefix)
    return Dataset("glue", f"{database}.{table}", account=_known(options, "account"))


def catalog_table(parts: Sequence[str], database: str, options: Options) -> Target | None:
    """A table as Spark and Athena name it: ``[catalog.][database.]table``, or ``format.`path```."""
    if "://" in parts[-1] or (len(parts) == 2 and parts[0].lower() in FILE_FORMATS and HOLE.match(parts[1])):
        return s3(parts[-1])
    if len(parts) > 3 or (len(parts) == 3 and parts[-1] in _ICEBERG_METADATA and "catalog" not in parts[0]):
        parts = parts[:-1] if parts[-1] in _ICEBERG_METADATA else parts
    if len(parts) > 1 and parts[-2].lower() == "information_schema":
        return None
    return glue(parts[-2] if len(parts) > 1 else database, parts[-1].partition("$")[0], options)


@dataclass(frozen=True)
class Server:
    """A database as one call reaches it."""

    endpoint: Endpoint
    connection: str | None = None

    def table(self, parts: Sequence[str]) -> Target | None:
        place = self.endpoint
        if len(parts) == 3 and has_hole(parts[0]):
            parts, place = parts[1:], replace(place, database=None)
        parts = [part or endpoint.DEFAULT_SCHEMAS.get(place.platform, "") for part in parts]
        if not _named(*parts):
            return gap("the table", place.platform, *parts)
        if _SYSTEM_TABLE.match(".".join(parts[-2:])):
            return None
        return Dataset(place.platform, place.qualify(parts), place.host, place.port, self.connection)


_SYSTEM_TABLE = re.compile(r"(information_schema|pg_catalog|sys)\.|(pg|stl|stv|svv|svl)_|dual$", re.I)


def server(findings: Findings, options: Options) -> Server:
    url = HOLE.sub(endpoint.HOLE, options.get("url", ""))
    place = Endpoint.from_url(url)
    if "=" in url and "://" not in url and not url.startswith("jdbc:"):  # A libpq or ODBC connection string.
        found = re.search(r"\b(?:dbname|database)\s*=\s*'?([\w-]+)(?![\w\0-])", url, re.I)
        place = Endpoint("mssql" if "sql server" in url.lower() else "jdbc", database=found[1] if found else None)
    connection = _known(options, "connection")
    if connection:
        place = place.filled_from(findings.endpoint(connection))
    spelled = (platform_of(options.get(role, "")) for role in ("platform", "type", "driver"))
    stated = next(filter(None, spelled), _implied(options) or "jdbc")
    host = _known(options, "host")
    if "redshift" in options.get("host", "") or {"clusteridentifier", "workgroupname"} & options.keys():
        stated = "redshift"
    if place.platform == "jdbc" or (place.platform, stated) == ("postgres", "redshift"):
        place = replace(place, platform=stated)
    port = options.get("port", "")
    given = Endpoint(
        "jdbc", host, int(port) if port.isdecimal() else None, _known(options, "database"), _known(options, "schema")
    )
    return Server(given.filled_from(place), connection)


def _files(findings: Findings, options: Options) -> Iterator[Target | None]:
    path, writing = options.get("path"), "writing" in options
    if path is not None and "://" not in path and "iceberg" in options.get("type", "") and not path.startswith("/"):
        yield catalog_table(split_name(path), options["current_database"], options)
        return
    if "bucket" in options:
        stored = s3(f"s3://{options['bucket']}/{options.get('key', '')}", one_object=True, listed=not writing)
    elif path is not None:
        stored = s3(path, listed=not writing)
    else:
        stored = gap("the path", None, options.get("unknown"))
    yield stored
    synced = options.get("hoodie.datasource.hive_sync.enable", "").lower()
    table = options.get("catalog_table", options.get("hoodie.table.name") if synced == "true" else None)
    if writing and table is not None and synced != "false":
        yield located(glue(options.get("catalog_database", "default"), table, options), stored)


def located(table: Target | None, stored: Target | None) -> Target | None:
    """Return the table with the folder in which the script stores it, if both are known."""
    if not (isinstance(table, Dataset) and isinstance(stored, Dataset)):
        return table
    folder = stored.glob or stored.name  # A location is no pattern, whatever its characters.
    return table if has_hole(folder) else replace(table, location=folder)


def _catalog(findings: Findings, options: Options) -> Iterator[Target | None]:
    stored = s3(options["path"]) if "path" in options and "writing" in options else None
    if "name" in options:
        yield located(catalog_table(split_name(options["name"]), options["current_database"], options), stored)
    else:
        yield located(glue(options.get("database"), options.get("table"), options), stored)
    yield stored


def _database(findings: Findings, options: Options) -> Iterator[Target | None]:
    place = server(findings, options)
    if "table" not in options:
        yield gap("the table", place.endpoint.platform, options.get("unknown"))
    else:
        schema = [options["schema"]] if has_hole(options.get("schema", "")) and "." not in options["table"] else []
        yield place.table([*schema, *split_name(options["table"])])


def _mongodb(findings: Findings, options: Options) -> Iterator[Target | None]:
    place = server(findings, options)
    database, _, collection = (place.endpoint.database or options.get("database", "")).partition(".")
    collection = options.get("table", collection)
    if _named(collection):
        name = f"{database}.{collection}" if _named(database) else collection
        yield Dataset("mongodb", name, place.endpoint.host, place.endpoint.port, place.connection)
    else:
        yield gap("the collection", "mongodb", collection, options.get("unknown"))


def _by_name_or_arn(platform: str, role: str) -> Callable[[Findings, Options], Iterator[Target | None]]:
    def targets(findings: Findings, options: Options) -> Iterator[Target | None]:
        name = options.get("arn") or options.get(role, "")
        if arn := re.fullmatch(r"arn:[^:]*:[^:]*:([^:]*):([^:]*):[^/]*/([^/]*).*", name):
            options, name = {"region": arn[1], "account": arn[2]}, arn[3]
        if "firehose" in options:
            yield from _by_name_or_arn("firehose", role)(findings, {role: options["firehose"]})
        elif _named(name):
            yield Dataset(platform, name, account=_known(options, "account"), region=_known(options, "region"))
        else:
            yield gap(f"the {role}", platform, name, options.get("unknown"))

    return targets


def _kafka(findings: Findings, options: Options) -> Iterator[Target | None]:
    connection = _known(options, "connection")
    place = Endpoint.from_url("kafka://" + HOLE.sub(endpoint.HOLE, options.get("servers", "")).rpartition("://")[2])
    place = place.filled_from(findings.endpoint(connection)) if connection else place
    assigned = re.findall(r'"([^"]+)"\s*:', options.get("assign", ""))
    for topic in assigned or [topic.strip() for topic in options.get("stream", "").split(",")]:
        if _named(topic):
            yield Dataset("kafka", topic, place.host, place.port, connection)
        else:
            pattern = hole("a subscription pattern") if "subscribepattern" in options else None
            yield gap("the topic", "kafka", topic, pattern, options.get("unknown"))


def _other(findings: Findings, options: Options) -> Iterator[Target | None]:
    """A connector or a user's platform, whose datasets have whatever name the call gives."""
    kind = "elasticsearch" if "es.nodes" in options else options.get("platform", options.get("type", ""))
    words = re.findall(r"[a-z0-9_]+", kind.lower())
    platform = next((word for word in words if word in ("elasticsearch", "opensearch", "cassandra")), None)
    platform = platform or (words[0] if len(words) == 1 else None)
    parts = [options[role] for role in ("database", "schema", "table", "name", "stream") if role in options]
    if platform and parts and _named(*parts):
        yield Dataset(platform, ".".join(parts), connection=_known(options, "connection"))
    elif reason_of(options.get("type"), options.get("unknown"), *parts):
        yield gap("the dataset", platform, options.get("type"), *parts, options.get("unknown"))
    else:
        yield Gap("the connector is not one whose datasets can be named", platform)


_STORES: dict[str, Callable[[Findings, Options], Iterator[Target | None]]] = {
    "s3": _files,
    "glue": _catalog,
    "jdbc": _database,
    "mongodb": _mongodb,
    "dynamodb": _by_name_or_arn("dynamodb", "table"),
    "kinesis": _by_name_or_arn("kinesis", "stream"),
    "kafka": _kafka,
    "other": _other,
    "none": lambda findings, options: iter(()),
}


def _implied(options: Options) -> str | None:
    """The platform behind a custom or Marketplace connector, from options that only one has."""
    return "snowflake" if {"sfwarehouse", "sfrole"} & options.keys() else None


def store_of(options: Options) -> str:
    """Which kind of store these options describe."""
    kind = options.get("platform", options.get("type", "")).lower()
    words = set(re.split(r"[.-]", kind))
    platform = platform_of(kind) or _implied(options)
    if kind in _NOT_STORED:
        return "none"
    if found := next((store for store in _STORES if store in words or store == platform), None):
        return found
    if platform:
        return "jdbc"
    if words & FILE_FORMATS or "hoodie.table.name" in options:
        return "s3"
    if "url" in options and "table" in options and options["url"].startswith("jdbc:"):
        return "jdbc"
    return "s3" if not kind or _S3.match(options.get("path", "")) or ("path" in options and has_hole(kind)) else "other"


def locate(findings: Findings, options: Options) -> list[Target]:
    return [target for target in _STORES[store_of(options)](findings, options) if target]
