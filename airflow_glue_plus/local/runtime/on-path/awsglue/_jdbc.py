"""Glue's JDBC connection types, Glue connections, and the catalog tables that a crawler makes of a database's."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.local.jdbc.messages import connection_url
from airflow_glue_plus.local.runtime.arguments import is_true
from airflow_glue_plus.local.runtime.bookmarks import bookmark
from airflow_glue_plus.local.runtime.data import frames
from airflow_glue_plus.local.runtime.data.tables import ScriptTable
from airflow_glue_plus.local.runtime.jdbc.client import Database, refuse_other_options
from airflow_glue_plus.local.runtime.run import current, unsupported

from ._reshape import listed

Options = Mapping[str, Any]
CONNECTION_TYPES = ("jdbc", "mysql", "oracle", "postgresql", "redshift", "sqlserver")
COMMON_OPTIONS = ("url", "dbtable", "database", "connectionname", "useconnectionproperties", "transformation_ctx")
READ_OPTIONS = (
    *("samplequery", "enablepartitioningforsamplequery", "samplesize", "query"),
    *("jobbookmarkkeys", "jobbookmarkkeyssortorder"),
)
ACTIONS = ("preactions", "postactions")
# The keys of extract_jdbc_conf that are properties of the connection, and their values where it has none.
CONF_PROPERTIES = {
    "enforceSSL": ("JDBC_ENFORCE_SSL", "false"),
    "skipCustomJDBCCertValidation": ("SKIP_CUSTOM_JDBC_CERT_VALIDATION", "false"),
    "customJDBCCert": ("CUSTOM_JDBC_CERT", ""),
    "customJDBCCertString": ("CUSTOM_JDBC_CERT_STRING", ""),
}


def conf(connection_name: str) -> dict[str, str]:
    """Return what ``extract_jdbc_conf`` does. As on AWS, ``url`` ends at the port, and ``fullUrl`` has the rest."""
    glue = current().glue
    try:
        stored = glue.get_connection(Name=connection_name)["Connection"]["ConnectionProperties"]
    except glue.exceptions.EntityNotFoundException:
        raise InputError(f"Entity Not Found: Glue has no connection {connection_name}.") from None
    properties = {str(name): value for name, value in stored.items()}
    url = connection_url(connection_name, properties)
    up_to_port = re.match(r".*?//[^/;?]*", url)
    found = {"fullUrl": url, "url": up_to_port[0] if up_to_port else url, "vendor": _vendor(url)}
    for key, (name, default) in CONF_PROPERTIES.items():
        found[key] = properties.get(name, default)
    return found | _login(connection_name, properties)


def _vendor(url: str) -> str:
    return url.removeprefix("jdbc:").partition(":")[0].lower()


def _login(connection_name: str, properties: Mapping[str, str]) -> dict[str, str]:
    if "SECRET_ID" not in properties:
        return {"user": properties.get("USERNAME", ""), "password": properties.get("PASSWORD", "")}
    text = current().secrets.get_secret_value(SecretId=properties["SECRET_ID"]).get("SecretString", "")
    try:
        secret = json.loads(text)
        return {"user": secret["username"], "password": secret["password"]}
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"The secret of the connection {connection_name} must be JSON with the keys username and password."
        ) from None


def is_jdbc_table(table: ScriptTable) -> bool:
    return table.settings.get("classification", "").lower() in CONNECTION_TYPES


def options_of(table: ScriptTable) -> dict[str, str]:
    """Return the connection options that a catalog table stands for. Its location is the table's full name."""
    if "connectionName" not in table.settings:
        raise InputError(f"The JDBC table {table.name} needs the parameter connectionName.")
    # Glue quotes the parts, so they may hold what a bare name cannot, such as a hyphen.
    quote = "`" if table.settings["classification"].lower() == "mysql" else '"'
    steps = [quote + step.replace(quote, quote * 2) + quote for step in table.descriptor.get("Location", "").split(".")]
    return {"connectionName": table.settings["connectionName"], "dbtable": ".".join(steps)}


def read(given: Options, transformation_ctx: str) -> DataFrame:
    options = {name.lower(): value for name, value in given.items()}
    refuse_other_options(options, (*COMMON_OPTIONS, *READ_OPTIONS))
    database = _database(options)
    if re.search(r"\b(and|or)\b", options.get("hashexpression", ""), re.IGNORECASE):
        raise unsupported("a filter in hashexpression", "Use sampleQuery.")
    if options.get("query") and _vendor(database.url) != "redshift":
        raise unsupported("the option query outside Redshift", "Glue takes sampleQuery, with dbtable.")
    query = options.get("samplequery") or options.get("query")
    if not query:
        rows = database.query(f"SELECT * FROM {_table(options)}")
        return frames.to_frame(_new_rows(rows, options, transformation_ctx))

    if _vendor(database.url) != "redshift":
        _table(options)  # Glue needs it even so.
    if not is_true(options.get("enablepartitioningforsamplequery")):
        return frames.to_frame(database.query(query))
    if not re.search(r"\b(where|and)\s*$", query, re.IGNORECASE):
        raise InputError("With enablePartitioningForSampleQuery, sampleQuery must end in WHERE or AND.")
    rows = database.query(f"{query} 1 = 1")  # where Glue puts each partition's condition
    return frames.to_frame(rows.slice(0, int(options.get("samplesize", len(rows)))))


def _new_rows(rows: pa.Table, options: Options, transformation_ctx: str) -> pa.Table:
    """Apply the job's bookmark."""
    if not bookmark().tracks(transformation_ctx):
        return rows
    keys = options.get("jobbookmarkkeys")
    if not keys:
        raise unsupported("a JDBC bookmark on the primary key, which the stand-in lacks", "Give jobBookmarkKeys.")
    names = {name.lower(): name for name in rows.column_names}
    for key in listed(keys):
        if key.lower() not in names:
            raise InputError(f"jobBookmarkKeys has '{key}', which is not among the columns {rows.column_names}.")
    descending = str(options.get("jobbookmarkkeyssortorder")).lower() == "desc"
    return bookmark().new_rows(transformation_ctx, rows, [names[key.lower()] for key in listed(keys)], descending)


def write(frame: DataFrame, given: Options) -> None:
    """Append to a table, which is made if there is none."""
    options = {name.lower(): value for name, value in given.items()}
    refuse_other_options(options, (*COMMON_OPTIONS, *ACTIONS))
    database = _database(options)
    table = _table(options)
    for name in ACTIONS:
        if options.get(name) and _vendor(database.url) != "redshift":
            raise unsupported(f"{name} outside Redshift", "Glue has that option for Redshift alone.")
    # Redshift's connector puts the table's name for %s.
    before, after = (str(options.get(name) or "").replace("%s", table) for name in ACTIONS)
    database.write(frame, table, "append", before, after)


def _database(options: Options) -> Database:
    url = options.get("url")
    if options.get("connectionname") and (is_true(options.get("useconnectionproperties")) or not url):
        url = conf(options["connectionname"])["fullUrl"]
    if not url:
        raise InputError("A JDBC connection type needs the option 'url', or 'connectionName'.")
    return Database(url, options.get("database"))


def _table(options: Options) -> str:
    if not options.get("dbtable"):
        raise InputError("A JDBC connection type needs the option 'dbtable'.")
    return str(options["dbtable"])
