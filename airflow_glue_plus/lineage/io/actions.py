"""Does what an idiom's action says: records the call's reads and writes, and returns what the script gets back.

In ``df.write.format("parquet").save("s3://lake/daily")``, the "set" action of ``format`` stores ``{"type": "parquet"}``
in the writer, which is an ``Unknown`` that holds the frame. The "write" action of ``save`` adds the path to those
roles, and records that the frame goes to ``s3://lake/daily``.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from airflow_glue_plus.lineage.datasets.findings import Gap
from airflow_glue_plus.lineage.datasets.locate import locate, server_of, store_of
from airflow_glue_plus.lineage.datasets.spark_catalogs import catalog_settings
from airflow_glue_plus.lineage.datasets.switches import SWITCH_ROLES, switch_in
from airflow_glue_plus.lineage.datasets.targets import NamingOptions
from airflow_glue_plus.lineage.idiom import Action, Idiom
from airflow_glue_plus.lineage.io.cassandra import run_cql
from airflow_glue_plus.lineage.io.oracle import oracle_roles
from airflow_glue_plus.lineage.io.roles import Roles, bind_roles, naming_options, roles_of
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.sql.parsing import split_statements
from airflow_glue_plus.lineage.sql.scripts import (
    MAX_SQL_LENGTH,
    looks_like_sql,
    read_jdbc_query,
    run_sql,
    sql_expression,
    temporary_view,
)
from airflow_glue_plus.lineage.sql.session import CatalogEngine
from airflow_glue_plus.lineage.values.columns import as_column, as_columns, as_frame, field_names, rows_of
from airflow_glue_plus.lineage.values.frame import Flavor, Frame, FrameColumn
from airflow_glue_plus.lineage.values.holes import DATA, LISTED_KEYS, LISTING, hole
from airflow_glue_plus.lineage.values.kinds import Items, Unknown, Value
from airflow_glue_plus.lineage.values.operations import entries_of
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unknowns import data_in, either_of

#: Calls whose result takes the place of a path, but is a buffer or an open file.
_BUFFERS = frozenset({"StringIO", "BytesIO", "TextIOWrapper", "ExcelWriter", "BufferOutputStream", "open"})
#: Calls whose result is an RDD, which Spark's JSON and CSV readers take in place of a path.
_RDDS = frozenset({"parallelize", "rdd", "toJSON"})
#: Platforms whose clients return a reply with the rows somewhere in it, and no frame.
_GIVE_REPLIES = ("dynamodb", "kinesis", "kafka", "mongodb")
_SUBQUERY = re.compile(r"\s*(\(|(select|with)\s)", re.I)
_DATABASE_OBJECT = re.compile("cursor|conn|statement|sql", re.I)
#: In the names that led to a call of ``execute``, what only the clients of SQL databases have.
_SQL_CLIENT = re.compile(r"cursor|(create|prepare)Statement|sql|engine|conn(ection)?\.execute$", re.I)


def follow_idiom(machine: Machine, idiom: Idiom, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Follow a call that matches an idiom, and return its result."""
    given = bind_roles(idiom, args, kwargs)
    if idiom.action == "set":
        for role, value in given.items():
            _set_option(machine, callee, role, value)
        return callee.owner  # The builder itself, so that the chain goes on.

    if idiom.action == "open" and idiom.platform == "oracle":
        given = oracle_roles(machine, given)
    roles = _roles_so_far(idiom, callee) | given
    if idiom.platform == "jdbc":  # That says no more than "some database", so it yields to what a connection knows.
        roles = {"platform": "jdbc"} | roles
    elif idiom.platform:
        roles["platform"] = idiom.platform
    if idiom.action == "open":
        reason = "a look-up in Glue" if roles.get("platform") == "glue" else "a connection's settings"
        return Unknown(reason, callee.path, callee.data, options=roles)
    machine.fallible_calls += 1
    return _ACTIONS[idiom.action](machine, roles, callee)


def _set_option(machine: Machine, callee: Unknown, role: str, value: Value) -> None:
    if role in SWITCH_ROLES:  # A run that skips this branch stays where it was.
        callee.options.setdefault(role, "")
    machine.store(callee.options, role, value)


def note_catalog_settings(machine: Machine, callee: Unknown, args: list[Value]) -> None:
    """Remember the Spark catalogs that a call such as ``config(key, value)`` sets up."""
    for key, value in catalog_settings(callee.name, args).items():
        machine.store(machine.session, key, value)


def _roles_so_far(idiom: Idiom, callee: Unknown) -> Roles:
    """Return what the object whose method is called already knows."""
    roles = dict(callee.options)
    if callee.data and idiom.action != "read":
        roles["frame"] = callee.data
    if "MongoClient" in callee.path[:-3]:  # MongoClient(url).shop.orders.find()
        roles["database"], roles["table"] = callee.path[-3:-1]
    return roles


def read_rows(machine: Machine, roles: Roles) -> Frame:
    """Record a read of whatever the roles name, and return its rows."""
    if local := _local_rows(machine, roles.get("path")):
        return local
    frames = []
    for options in naming_options(machine, roles):
        frames += _read_one(machine, options)
    frame = either_of(frames) or Frame.opaque()
    if names := field_names(roles.get("columns")):  # The script gives the schema.
        columns = tuple(FrameColumn(name, frame.find(name)) for name in names)
        return replace(frame, columns=columns, unnamed=())
    return frame


def _read_one(machine: Machine, options: NamingOptions) -> list[Frame]:
    store = store_of(options)
    table = options.get("table", "")
    if store == "jdbc" and (_SUBQUERY.match(table) or ("query" in options and not table)):
        server = server_of(machine.findings, options)
        if server.endpoint.platform == "cassandra":
            return [run_cql(machine, server, table or options["query"])]
        return [read_jdbc_query(machine, server, table or options["query"])]
    if store == "glue" and "name" in options and (view := temporary_view(machine, options["name"])):
        return [view]
    return [machine.findings.read(target) for target in locate(machine.findings, options)]


def _local_rows(machine: Machine, path: Value) -> Frame | None:
    """Return the rows in a buffer, an RDD or a local file, if that is what the path is."""
    if isinstance(path, list) and len(path) == 1:
        path = path[0]
    if isinstance(path, str):
        return machine.local_files.get(path)
    if isinstance(path, Frame):
        return path.untraced()
    if isinstance(path, Unknown):
        if _BUFFERS.intersection(path.path) or "Body" in path.path:
            return path.data or Frame.opaque()
        if _RDDS.intersection(path.path):
            return Frame.opaque(path.data.inputs if path.data else ())
    return None


def write_rows(machine: Machine, roles: Roles, frame: Frame | None) -> None:
    """Record a write to whatever the roles name, and follow the SQL that runs before and after it."""
    for options in naming_options(machine, roles, writing=True):
        if store_of(options) == "s3" and "path" not in options and "catalog_table" in options:
            # awswrangler then takes the path from the table.
            table = {"table": options["catalog_table"], "database": options.get("catalog_database", "")}
            options = {**options, **table, "platform": "glue"}
        targets = locate(machine.findings, options)
        for target in targets:
            machine.findings.write(target, frame)

        statements = [options[role] for role in ("preactions", "postactions") if role in options]
        if statements:
            # A catalog table with such statements fronts a table in Redshift.
            server_options = {"type": "redshift"} if store_of(options) == "glue" else options
            staged = dict.fromkeys(targets, frame or Frame.opaque())
            run_sql(machine, server_of(machine.findings, server_options), ";\n".join(statements), staged=staged)


def _read(machine: Machine, roles: Roles, callee: Unknown) -> Value:
    frame = read_rows(machine, roles)
    is_spark_csv = "read" in callee.path and "csv" in (callee.name, roles.get("type"))
    if is_spark_csv:
        for schema in frame.partial_schemas():
            schema.numbered = as_text(roles.get("header", False)).lower() == "false"
    if "bucket" in roles or roles.get("platform") in _GIVE_REPLIES:
        return Unknown(DATA, callee.path, frame)
    if callee.name in ("textFile", "wholeTextFiles", "binaryFiles"):
        return Unknown(DATA, ("rdd",), frame.untraced())
    return replace(frame, flavor=_flavor_from(callee))


def _flavor_from(callee: Unknown) -> Flavor:
    """Return the kind of frame that a reading call gives."""
    if callee.path[0] == "polars":
        return "polars"
    if callee.name.startswith("read_"):
        return "pandas"
    if any("dynamic_frame" in name or name == "getFrame" for name in callee.path[-2:]):
        return "dynamic"
    return "spark"


def _write(machine: Machine, roles: Roles, callee: Unknown) -> Value:
    frame = as_frame(roles.get("frame"))
    path = roles.get("path")
    if frame:
        frame.select(as_columns(field_names(roles.get("partitionkeys"))))  # These are now known to be columns.
    if "streamed" in roles:  # The function given to foreachBatch does the writing.
        return Unknown()
    is_pandas_export = callee.name.startswith("to_") and roles.get("platform") == "s3" and "catalog_table" not in roles
    if is_pandas_export and path is None:  # df.to_csv() returns the text.
        return Unknown(DATA, data=frame)

    if isinstance(path, Unknown) and _BUFFERS.intersection(path.path):
        path.data = frame
    elif callee.name.startswith("purge"):  # It writes no rows, which is more than knowing nothing of them.
        write_rows(machine, roles, Frame())
    elif frame and callee.name == "insertInto":
        write_rows(machine, roles, replace(frame, by_position=True))
    else:
        if frame and isinstance(path, str) and "://" not in path:
            machine.local_files[path] = frame
        write_rows(machine, roles, frame)
    if frame and frame.flavor == "dynamic":  # Glue's writers return a DynamicFrame.
        return frame
    return Unknown()


def _merge(machine: Machine, roles: Roles, callee: Unknown) -> Value:
    """Follow one step of Delta's merge builder. Each clause says which columns it writes."""
    source = rows_of(roles.get("frame"))
    written = source if callee.name.endswith("All") else Frame(inputs=source.inputs)
    for name, value in entries_of(roles.pop("assignments", None)).items():
        column = sql_expression(machine, value) if isinstance(value, str) else as_column(value)
        # A name with another qualifier is an old value of the target, which is no lineage.
        of_source = frozenset(
            reference
            for reference in column.references
            if len(reference.parts) == 1 or reference.parts[0].lower() in source.aliases
        )
        origins = source.resolve(replace(column, references=of_source))
        written = written.with_column(as_text(name).rpartition(".")[2], origins)
    write_rows(machine, roles, written)
    return Unknown("a merge", ("merge",), source, options=roles)


def _execute_sql(machine: Machine, roles: Roles, callee: Unknown) -> Value:
    # Much else has a method called "execute". Without a connection in sight, only text that reads as SQL counts.
    has_connection = roles.get("platform") != "jdbc" or _DATABASE_OBJECT.search(".".join(callee.path))
    is_unknown_client = "platform" not in callee.options and not _SQL_CLIENT.search(".".join(callee.path))
    frames = []
    platform = None
    batch = roles.get("query")
    if isinstance(batch, list) and any(switch_in(as_text(query).strip(" \n;"), "jdbc") for query in batch):
        roles["query"] = ";\n".join(map(as_text, batch))  # The Data API runs a batch in one session.
    for options in naming_options(machine, roles):
        query = options.get("query")
        if query is None or not (has_connection or looks_like_sql(query)):
            continue
        if store_of(options) == "none":
            if "s3://" in query:
                machine.findings.add_gap(Gap("an embedded database's SQL reads or writes files in S3", "s3"))
        elif options["platform"] == "glue":
            frames.append(run_sql(machine, CatalogEngine("spark", options.get("database")), query))
        elif options["platform"] == "athena":
            frames.append(run_sql(machine, CatalogEngine("athena", options.get("database")), query))
        elif callee.name == "execute" and is_unknown_client:
            machine.findings.add_gap(Gap("a statement is run by a client that is not known to be a SQL database's"))
        elif callee.name == "read_sql" and re.fullmatch(r"[\w.]+", query):  # It takes a table's name too.
            frames.append(read_rows(machine, roles | {"table": query}))
        else:
            server = server_of(machine.findings, options)
            platform = server.endpoint.platform
            run = run_cql if platform == "cassandra" else run_sql
            frames.append(run(machine, server, query, parameters=as_frame(roles.get("parameters"))))
    if platform and callee.reason:  # A module or a client of AWS has none, and is no connection.
        _keep_switches(machine, callee, roles["query"], platform)

    frame = either_of(frames)
    if frame and (roles["platform"] == "glue" or callee.name.startswith(("read_", "unload"))):
        return replace(frame, flavor=_flavor_from(callee))
    if callee.owner:
        callee.owner.data = frame  # A cursor hands out its last query's rows.
    return Unknown("the result of a query", callee.path, frame, callee.options)


def _keep_switches(machine: Machine, callee: Unknown, sql: Value, platform: str) -> None:
    """Have the connection remember each ``USE`` and its like, which hold for the rest of its life."""

    def value_after(role: str, chosen_sql: Value) -> Value:
        value = callee.options.get(role, "")
        for statement in split_statements(as_text(chosen_sql)[:MAX_SQL_LENGTH]):
            value = switch_in(statement, platform).get(role, value)
        return value

    for role in SWITCH_ROLES:
        value = machine.map_choices(partial(value_after, role), sql)
        if value != callee.options.get(role, ""):
            _set_option(machine, callee, role, value)


def _list(machine: Machine, roles: Roles, callee: Unknown) -> Value:
    """Follow a bucket listing. It is no lineage, but a read of one of its keys stands for a read of the prefix."""
    if "path" not in roles and "bucket" not in roles:
        return Unknown("the result of a paginated call")
    for options in naming_options(machine, {"path": roles.get("path"), "bucket": roles.get("bucket")}):
        for target in locate(machine.findings, options):
            machine.findings.use(target, "list")
    if "path" in roles:  # awswrangler returns whole paths.
        any_path = machine.map_choices(lambda path: as_text(path) + hole(LISTED_KEYS), roles["path"])
        return Items([any_path], loose=True)
    return Unknown(LISTING, options={"listed": roles.get("prefix", ""), "bucket": roles["bucket"]})


def _copy(machine: Machine, roles: Roles, callee: Unknown) -> Value:
    def read_source(source: Value) -> Frame:
        if isinstance(source, dict):  # {"Bucket": ..., "Key": ...}
            return read_rows(machine, roles_of([("options", source)]) | {"platform": "s3"})
        if isinstance(source, str) and "://" not in source and "/" in source:  # "bucket/key"
            bucket, _, key = source.lstrip("/").partition("/")
            return read_rows(machine, {"bucket": bucket, "key": key})
        return read_rows(machine, {"path": source, "platform": "s3"})

    copied = machine.map_choices(read_source, roles.get("source"))
    write_rows(machine, roles, data_in([copied]))
    return Unknown()


def _download(machine: Machine, roles: Roles, callee: Unknown) -> None:
    frame = read_rows(machine, roles)
    file = roles.get("filename")
    machine.local_files[as_text(file)] = frame
    if isinstance(file, Unknown):  # A buffer or an open file.
        file.data = frame


def _upload(machine: Machine, roles: Roles, callee: Unknown) -> None:
    file = roles.get("filename")
    write_rows(machine, roles, data_in([file]) or machine.local_files.get(as_text(file)))


_ACTIONS: dict[Action, Callable[[Machine, Roles, Unknown], Value]] = {
    "read": _read,
    "write": _write,
    "merge": _merge,
    "sql": _execute_sql,
    "list": _list,
    "copy": _copy,
    "download": _download,
    "upload": _upload,
}
