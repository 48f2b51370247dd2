"""Makes one dataset from its name: an S3 path, a catalog table, or a table of a database server.

Each function gives a ``Dataset``, a ``Gap`` if the name has a hole or is no name, or None for what is no dataset at
all, such as a local file or a system table. Both SQL and library calls end up here.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from airflow_glue_plus.lineage.datasets.findings import Findings, Gap, Target
from airflow_glue_plus.lineage.datasets.switches import switch_in, switched
from airflow_glue_plus.lineage.datasets.use_log import escape_glob
from airflow_glue_plus.lineage.endpoint import DEFAULT_SCHEMAS, Endpoint
from airflow_glue_plus.lineage.model import Dataset
from airflow_glue_plus.lineage.urls.parts import UNKNOWN_PART
from airflow_glue_plus.lineage.values.holes import HOLE, LISTED_KEYS, RUN_ID, has_hole, hole, is_known_text, known_start
from airflow_glue_plus.lineage.values.kinds import words
from airflow_glue_plus.lineage.values.unknowns import reason_of

#: The settings of one read or write by role (see ``io.idioms``), as text that may have holes. Under "unknown" is the
#: hole of a setting whose very name is unknown, which explains why another one is missing.
NamingOptions = Mapping[str, str]

FILE_FORMATS = words("s3 parquet orc csv json text avro xml delta hudi iceberg binaryfile excel glueparquet")
#: The scheme, and any access key and secret that an old Hadoop URL has before the bucket.
S3_URL_START = re.compile(r"s3[an]?://(?:[^/@]*:[^@]*@)?", re.I)

_ICEBERG_METADATA = words("snapshots history files manifests partitions refs changes metadata_log_entries")
_BUCKET = re.compile(r"[\w.-]+|arn:aws[\w:-]+")
_TEMPLATE_PLACEHOLDER = re.compile(r"\$\{|\{\{|<.*>")
#: An object's address on the web, with its bucket in the host or in the path.
_S3_WEB_URL = re.compile(r"https://(?:([\w.-]+)\.)?s3(?:[.-][a-z]+-[a-z-]+\d)?\.amazonaws\.com/([^?]+)")
#: A version or a signature, whose "?" is no wildcard.
_S3_PARAMETERS = re.compile(r"\?(versionId|AWSAccessKeyId|X-Amz-[\w-]+)=.*", re.I | re.S)
_SEGMENT_WITH_WILDCARD = re.compile(r"/[^/]*[*?{\[]")
#: Anything else may be a piece of SQL or of a connection string, and must not reach the result.
_PLAIN_NAME = re.compile(r"[^\x00-\x1f;'=<>{}()*]{1,300}")
_SYSTEM_TABLE = re.compile(r"(information_schema|pg_catalog|sys)\.|(pg|stl|stv|svv|svl)_|dual$", re.I)
_SYSTEM_KEYSPACE = re.compile(r"system(_\w+)?\.", re.I)


def gap_for(subject: str, platform: str | None, *names: str | None, prefix: str | None = None) -> Gap:
    """Return a gap such as "the table depends on the clock". The first hole in the names gives the reason."""
    if reason := reason_of(*names):
        return Gap(f"{subject} depends on {reason}", platform, prefix or None)
    return Gap(f"{subject} is missing or is not a name", platform, prefix or None)


def are_names(*names: str | None) -> bool:
    """Tell whether all are known in full, and look like names."""
    return all(name and is_known_text(name) and _PLAIN_NAME.fullmatch(name) for name in names)


def name_option(options: NamingOptions, role: str) -> str | None:
    """Return an option if it is a name that is known in full."""
    name = options.get(role)
    return name if are_names(name) else None


def s3_target(url: str, one_object: bool = False, listed: bool = False) -> Target | None:
    """Return the dataset at a URL, or None if that is not in S3. ``s3://lake/raw/*.csv`` gives ``lake/raw``.

    :param one_object: Whether the call takes one key, in which no character is a wildcard.
    :param listed: Whether the keys that a bucket listing gave may stand for the prefix that was listed.
    """
    url = url.strip()
    if web := _S3_WEB_URL.match(url):
        url = "s3://" + "/".join(filter(None, web.groups()))
    scheme = S3_URL_START.match(url)
    if not scheme:
        could_be_in_s3 = HOLE.match(url)
        return gap_for("the path", None, url) if could_be_in_s3 else None
    name = _S3_PARAMETERS.sub("", url[scheme.end() :])
    glob = None
    has_wildcards = not one_object
    if listed and name.endswith(hole(LISTED_KEYS)):
        name = name.removesuffix(hole(LISTED_KEYS))
        one_object = False
        glob = _glob_starting_with(name)
    if _TEMPLATE_PLACEHOLDER.search(name):
        return Gap("the S3 path holds a template's placeholder", "s3")
    bucket = HOLE.sub("x", name).partition("/")[0]
    if not _BUCKET.fullmatch(bucket):
        return Gap("the S3 path has no bucket's name at its start", "s3")
    if has_wildcards and (wildcard := _SEGMENT_WITH_WILDCARD.search(known_start(name))):
        glob = name.strip("/")
        name = name[: wildcard.start()]
    above, _, last = name.rstrip("/").rpartition("/")
    if not one_object and "/" in above and HOLE.findall(last) == [hole(RUN_ID)]:
        name = above  # A folder for each run is one dataset, as a folder for each partition is.
    if has_hole(name):
        return gap_for("the S3 path", "s3", name, prefix=known_start(name))
    return Dataset("s3", name.strip("/"), s3_kind="object" if one_object else "prefix", glob=glob)


def _glob_starting_with(prefix: str) -> str:
    """Return the glob for the keys that start with ``bucket/prefix``."""
    bucket, _, start = prefix.partition("/")
    return f"{bucket}/{escape_glob(start)}*"


def glue_table(database: str | None, table: str | None, options: NamingOptions) -> Target:
    """Return a table of the Glue Data Catalog."""
    if are_names(database, table):
        return Dataset("glue", f"{database}.{table}", account=name_option(options, "account"))
    prefix = None
    if are_names(database):
        prefix = f"{database}.{known_start(table or '')}"
    return gap_for("the catalog table", "glue", database, table, options.get("unknown"), prefix=prefix)


def catalog_table(parts: Sequence[str], current_database: str, options: NamingOptions) -> Target | None:
    """Return a table as Spark and Athena name it: ``[catalog.][database.]table``, or a format and a quoted path."""
    has_unknown_path = len(parts) == 2 and parts[0].lower() in FILE_FORMATS and HOLE.match(parts[1])
    if "://" in parts[-1] or has_unknown_path:
        return s3_target(parts[-1])
    # Iceberg's shop.orders.history stands for shop.orders, but glue_catalog.shop.history is a table of its own.
    has_part_after_table = len(parts) > 3 or (len(parts) == 3 and "catalog" not in parts[0])
    if has_part_after_table and parts[-1] in _ICEBERG_METADATA:
        parts = parts[:-1]
    if len(parts) > 1 and parts[-2].lower() == "information_schema":
        return None
    database = parts[-2] if len(parts) > 1 else current_database
    table = parts[-1].partition("$")[0]  # Athena spells the same "orders$history".
    return glue_table(database, table, options)


def with_location(table: Target | None, folder: Target | None) -> Target | None:
    """Return the table with the folder in which the script stores it, if both are known."""
    if not (isinstance(table, Dataset) and isinstance(folder, Dataset)):
        return table
    location = folder.glob or folder.name  # A location is no pattern, whatever its characters.
    if has_hole(location):
        return table
    return replace(table, location=location)


def endpoint_in(url: str) -> Endpoint:
    """Return what a URL with holes says of its database."""
    return Endpoint.from_url(HOLE.sub(UNKNOWN_PART, url))


@dataclass(frozen=True)
class DatabaseServer:
    """A database as one call reaches it."""

    #: Takes the warning if a table's name is in doubt.
    findings: Findings
    endpoint: Endpoint
    #: The name of the Glue connection, if the call uses one.
    connection: str | None = None

    def after(self, statement: str) -> DatabaseServer | None:
        """Return the server as a statement such as ``USE`` leaves it, or None for any other statement."""
        switch = switch_in(statement, self.endpoint.platform)
        return replace(self, endpoint=switched(self.endpoint, switch)) if switch else None

    def table(self, parts: Sequence[str]) -> Target | None:
        """Return the table that ``[database.][schema.]table`` names here, or None for a system table."""
        endpoint = self.endpoint
        if len(parts) == 3 and has_hole(parts[0]):  # Schema and table are name enough.
            parts = parts[1:]
            endpoint = replace(endpoint, database=None)
        # SQL Server's shop..orders leaves the schema out.
        parts = [part or DEFAULT_SCHEMAS.get(endpoint.platform, "") for part in parts]
        if not are_names(*parts):
            return gap_for("the table", endpoint.platform, *parts)
        if _SYSTEM_TABLE.match(".".join(parts[-2:])):
            return None
        if len(parts) == 1 and (gap := self._check_bare_name()):
            return gap
        name = endpoint.qualify(parts)
        if endpoint.platform == "cassandra" and _SYSTEM_KEYSPACE.match(name):
            return None
        if endpoint.problem:
            self.findings.warn(f"A table's name may lack its database, as the URL was not read: {endpoint.problem}.")
        return Dataset(endpoint.platform, name, endpoint.host, endpoint.port, self.connection)

    def _check_bare_name(self) -> Gap | None:
        """Return a gap if a table that is given without its schema can't be placed, and warn if that is in doubt."""
        endpoint = self.endpoint
        if endpoint.schema == UNKNOWN_PART:
            return Gap("the table's schema is set at run time", endpoint.platform)
        if endpoint.platform == "cassandra" and not endpoint.database:
            return Gap("the table's keyspace is not known", endpoint.platform)
        if endpoint.later_schemas:
            self.findings.warn("A table is taken to be in the search path's first schema, but may be in a later one.")
        return None
