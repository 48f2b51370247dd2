"""Where a database is, read from its URL. User names, passwords and other parameters are never kept.

``jdbc:postgresql://db:5432/shop?user=etl`` gives ``Endpoint("postgres", "db", 5432, "shop")``.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from airflow_glue_plus.lineage.urls.keywords import keywords_of, read_keywords
from airflow_glue_plus.lineage.urls.oracle import read_oracle
from airflow_glue_plus.lineage.urls.parts import UNKNOWN_PART, UnreadableUrl, UrlParts
from airflow_glue_plus.lineage.urls.vendors import GRAMMARS, URI, USUAL, read_url

#: How URLs, drivers, Spark formats and Glue's connection types spell each platform.
PLATFORMS = {
    "postgres": ("postgres", "postgresql", "psycopg2", "psycopg", "pg8000", "pgdb", "asyncpg"),
    "mysql": ("mysql", "mariadb", "pymysql", "mysqldb", "aurora"),
    "mssql": ("mssql", "sqlserver", "pymssql", "azuresql", "jtds"),
    "oracle": ("oracle", "oracledb", "cx_oracle"),
    "redshift": ("redshift", "redshift_connector"),
    "snowflake": ("snowflake",),
    "mongodb": ("mongodb", "mongo", "documentdb"),
    "kafka": ("kafka",),
    "teradata": ("teradata", "teradatasql"),
    "db2": ("db2", "as400"),
    "hana": ("sap", "saphana", "hdbcli"),
    "vertica": ("vertica",),
    "bigquery": ("bigquery",),
    "clickhouse": ("clickhouse",),
    "cassandra": ("cassandra",),
    "trino": ("trino",),
    "presto": ("presto",),
    "hive": ("hive2",),
    "sqlite": ("sqlite", "sqlite3"),
}
SPELLINGS = {spelling: platform for platform, spellings in PLATFORMS.items() for spelling in spellings}
DEFAULT_PORTS = {
    "postgres": 5432,
    "mysql": 3306,
    "mssql": 1433,
    "oracle": 1521,
    "redshift": 5439,
    "mongodb": 27017,
    "kafka": 9092,
    "teradata": 1025,
    "cassandra": 9042,
}
DEFAULT_SCHEMAS = {"postgres": "public", "redshift": "public", "mssql": "dbo"}
#: Platforms whose full names are ``database.table``.
WITHOUT_SCHEMAS = frozenset({"mysql", "mongodb", "teradata", "clickhouse", "cassandra", "hive"})
#: A longer URL is not read. A TNS descriptor with many addresses has a few thousand characters.
MAX_URL_LENGTH = 10_000

#: ``jdbc:``, any drivers that only wrap another, and the driver that decides the grammar.
_JDBC = re.compile(r"jdbc(?:-secretsmanager)?:(?:(?:aws-wrapper|p6spy|log4jdbc|otel):)*(?P<driver>[\w+-]*):?", re.I)
#: What stands between the driver and the hosts, as in ``jdbc:redshift:iam://`` and ``jdbc:sybase:Tds:``.
_MODES = re.compile(r"(?:[a-z]+:){0,2}//|tds:", re.I)
_ORACLE_MODE = re.compile(r"^(?:thin|oci8?):?", re.I)
#: ``mysql://``, or with SQLAlchemy's driver, ``mysql+pymysql://``.
_URI_SCHEME = re.compile(r"(?P<driver>[a-z]\w*)(?:[+-][\w+-]*)?://", re.I)
_KEYWORD = re.compile(r"[\w \0]+=")
#: Short names that mean a platform only as the driver of a JDBC URL.
_DRIVERS = {"ch": "clickhouse", "databricks": "databricks"}
_REDSHIFT_HOST = re.compile(r"\.redshift(-serverless)?\.amazonaws\.")


def platform_of(spelling: str) -> str | None:
    """Return the platform that a connection type, a driver's class or module, or a Spark format names."""
    for word in re.split(r"[.+:\s-]", spelling.lower()):
        if word in SPELLINGS:
            return SPELLINGS[word]
    return None


@dataclass(frozen=True)
class Endpoint:
    """A database server. ``platform`` is ``jdbc`` while the engine is unknown."""

    platform: str = "jdbc"
    host: str | None = None
    port: int | None = None
    database: str | None = None
    schema: str | None = None
    #: The rest of a search path, in which a table is sought if ``schema`` lacks it.
    later_schemas: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    #: Why the URL could not be read, if it could not. Then only the platform is known.
    problem: str | None = field(default=None, kw_only=True, repr=False)

    @classmethod
    def from_url(cls, url: str) -> Endpoint:
        """Read a JDBC, SQLAlchemy or MongoDB URL, or a connection string of libpq or ODBC."""
        url = url.strip()
        platform = _platform_in(url[:MAX_URL_LENGTH])
        try:
            parts = _read(platform, url)
        except UnreadableUrl as error:
            if UNKNOWN_PART in url:  # The unknown part may be just what the grammar misses.
                return cls(platform)
            return cls(platform, problem=str(error))
        if platform == "postgres" and _REDSHIFT_HOST.search(parts.host or ""):
            platform = "redshift"
        schema = parts.schemas[0] if parts.schemas else None
        return cls(platform, parts.host, parts.port, parts.database, schema, later_schemas=parts.schemas[1:])

    def filled_from(self, other: Endpoint) -> Endpoint:
        """Return this endpoint, with what only the other knows."""
        return Endpoint(
            other.platform if self.platform == "jdbc" else self.platform,
            self.host or other.host,
            self.port or other.port,
            self.database or other.database,
            self.schema or other.schema,
            later_schemas=self.later_schemas if self.schema else other.later_schemas,
            problem=self.problem or other.problem,
        )

    def qualify(self, parts: list[str]) -> str:
        """Return a table's name, with as much of database and schema in front as is known."""
        if self.platform in WITHOUT_SCHEMAS:
            lacks_database = len(parts) == 1
        else:
            schema = self.schema or DEFAULT_SCHEMAS.get(self.platform)
            if len(parts) == 1 and schema:
                parts = [schema, *parts]
            # While the engine is unknown, the "shop" of shop.orders may be the database and not a schema.
            starts_with_database = self.platform == "jdbc" and len(parts) == 2 and parts[0] == self.database
            lacks_database = len(parts) < 3 and not starts_with_database
        if lacks_database and self.database:
            parts = [self.database, *parts]
        return ".".join(parts)


def _platform_in(url: str) -> str:
    """Return the platform that a URL's scheme or a connection string's driver names, or "jdbc"."""
    if scheme := _JDBC.match(url) or _URI_SCHEME.match(url):
        driver = scheme["driver"].lower()
        return _DRIVERS.get(driver) or platform_of(driver) or "jdbc"
    if "sql server" in keywords_of(url).get("driver", "").lower():
        return "mssql"
    return "jdbc"


def _read(platform: str, url: str) -> UrlParts:
    """Read a URL by the grammar that its start calls for. Text that is no URL at all says nothing."""
    if len(url) > MAX_URL_LENGTH:
        raise UnreadableUrl(f"it has more than {MAX_URL_LENGTH:,} characters")
    if platform == "sqlite":  # It has a file, and no server.
        return UrlParts()
    if jdbc := _JDBC.match(url):
        return _read_jdbc(platform, jdbc["driver"].lower(), url[jdbc.end() :])
    if scheme := _URI_SCHEME.match(url):
        return read_url(platform, URI, url[scheme.end() :])
    if _KEYWORD.match(url):
        return read_keywords(url)
    return UrlParts()


def _read_jdbc(platform: str, driver: str, text: str) -> UrlParts:
    """Read what follows the driver's name."""
    if platform == "oracle":
        return read_oracle(_ORACLE_MODE.sub("", text))
    grammar = GRAMMARS.get(driver) or GRAMMARS.get(platform, USUAL)
    if modes := _MODES.match(text):
        return read_url(platform, grammar, text[modes.end() :])
    if platform == "postgres":  # jdbc:postgresql:shop names only the database.
        return read_url(platform, grammar, f"/{text}")
    raise UnreadableUrl("its driver's grammar is not known")
