"""Carries out an idiom: binds a call's arguments to roles, and records what is read and written."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce

from airflow_glue_plus.lineage import records, sql
from airflow_glue_plus.lineage.columns import as_column, as_columns, field_names
from airflow_glue_plus.lineage.containers import spread
from airflow_glue_plus.lineage.findings import Gap
from airflow_glue_plus.lineage.frames import Column, Frame
from airflow_glue_plus.lineage.idiom import Idiom
from airflow_glue_plus.lineage.idioms import ROLES
from airflow_glue_plus.lineage.locate import Options, locate, server, store_of
from airflow_glue_plus.lineage.machine import Machine, present
from airflow_glue_plus.lineage.operations import elements
from airflow_glue_plus.lineage.text import text
from airflow_glue_plus.lineage.values import (
    HOLE,
    LISTED,
    LISTING,
    Items,
    Unknown,
    Value,
    data_in,
    has_hole,
    hole,
    leaves,
    reason_of,
    words,
)

Roles = dict[str, Value]

#: The roles that can change which dataset is meant. No other option, such as a password, is looked at.
_NAMING = frozenset(ROLES.values()) - {"frame", "options"} | words(
    "platform name bucket key port region unknown assign subscribepattern firehose clusteridentifier "
    "tables sfwarehouse sfrole es.nodes workgroupname preactions postactions "
    "hoodie.table.name hoodie.datasource.hive_sync.enable"
)
_IN_MEMORY = frozenset({"StringIO", "BytesIO", "TextIOWrapper", "ExcelWriter", "BufferOutputStream", "open"})
_TABLE_LOCATIONS = (("Location",), ("get_table_location",))
_SUBQUERY = re.compile(r"\s*(\(|(select|with)\s)", re.I)


def perform(m: Machine, idiom: Idiom, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    given = bind(idiom, args, kwargs)
    if idiom.action == "set":
        for role, value in given.items():
            m.store(callee.options, role, value)
        return callee.owner
    inherited = callee.options | ({"frame": callee.data} if callee.data and idiom.action != "read" else {})
    if "MongoClient" in callee.path[:-3]:
        inherited |= {"database": callee.path[-3], "table": callee.path[-2]}
    # "jdbc" says no more than "some database", so it yields to what a connection knows.
    weak = idiom.platform == "jdbc"
    platform = {"platform": idiom.platform} if idiom.platform else {}
    roles = platform | inherited | given if weak else inherited | given | platform
    if idiom.action == "open":
        return Unknown(
            "a look-up in Glue" if roles.get("platform") == "glue" else "a connection's settings",
            callee.path,
            callee.data,
            roles,
        )
    m.risks += 1
    return _ACTIONS[idiom.action](m, roles, callee)


def bind(idiom: Idiom, args: list[Value], kwargs: dict[str, Value]) -> Roles:
    """Return a call's arguments under the roles that the idiom gives them."""
    names = idiom.roles()
    # A role that is listed twice has a second keyword, not a second position.
    by_position = dict(reversed(list(zip(names.values(), args, strict=False))))
    given = [("path", args)] if "*paths" in names else list(reversed(by_position.items()))
    if idiom.action == "set" and "option" in names.values():
        named = dict(given) | {names.get(name, name): value for name, value in kwargs.items()}
        return flatten([(text(named.get("option")), named.get("option_value"))])
    return flatten([*given, *((names.get(name, name), value) for name, value in kwargs.items())])


def flatten(pairs: list[tuple[str, Value]], depth: int = 3) -> Roles:
    """Options under their roles, with nested dicts and connections opened up."""
    roles: Roles = {}
    for name, value in pairs:
        role = "unknown" if has_hole(name) else ROLES.get(name.lower(), name.lower())
        if role == "unknown":
            roles[role] = name
        elif role != "options":
            if value is not None:
                roles[role] = value
        elif isinstance(value, str) and not value.lstrip().startswith("{"):
            roles["url"] = value
        elif depth:
            roles = _opened(value, depth) | roles
    return roles


def _opened(value: Value, depth: int) -> Roles:
    connections = [v for v in leaves([value], 1) if isinstance(v, Unknown) and v.options]
    if connections and not isinstance(value, dict):
        return connections[0].options
    if isinstance(value, str):
        try:  # Scala's JsonOptions. A hole may stand for a whole value, without quotes.
            value = json.loads(re.sub(rf"(:\s*)({HOLE.pattern})(?=\s*[,}}])", r'\1"\2"', value), strict=False)
        except ValueError:
            value = Unknown(reason_of(value) or "options that are not valid JSON")
    return flatten([(text(key), item) for key, item in spread(value).items()], depth - 1)


def variants(m: Machine, roles: Roles, writing: bool = False) -> Iterator[Options]:
    """The naming options as text: once for each path, and each way that branches could have set them."""
    roles = {"current_database": m.session["database"]} | {k: present(v) for k, v in roles.items() if k in _NAMING}
    for _, picked in m.combinations(list(roles.values())):
        chosen = {role: value for role, value in zip(roles, picked, strict=True) if value is not None}
        if tables := chosen.get("tables"):  # DynamoDB's batch calls key their requests by table.
            chosen["table"] = list(spread(tables))
        many = next((role for role in ("path", "query", "table") if isinstance(chosen.get(role), list | tuple)), None)
        if isinstance(servers := chosen.get("servers"), list) and servers:
            chosen["servers"] = servers[0]
        if isinstance(path := chosen.get("path"), Unknown) and path.path[-1:] in _TABLE_LOCATIONS and path.options:
            chosen = dict(path.options)  # The folder of a catalog table stands for the table.
        if isinstance(url := chosen.get("url"), Unknown) and "connection" in url.options:
            chosen.setdefault("connection", url.options["connection"])
        options = {role: text(value) for role, value in chosen.items()} | ({"writing": ""} if writing else {})
        if not many:
            yield options
            continue
        for item in elements(chosen[many]):
            m.spend(10)
            yield from (options | {many: text(one)} for one in leaves([item]) if one is not None)


def _local(m: Machine, path: Value) -> Frame | None:
    """The rows in a buffer or a local file, if that is what the path is."""
    if isinstance(path, list) and len(path) == 1:
        path = path[0]
    if isinstance(path, Unknown) and (_IN_MEMORY.intersection(path.path) or "Body" in path.path):
        return path.data or Frame.opaque()
    if isinstance(path, Frame):
        return path.blurred()
    if isinstance(path, Unknown) and {"parallelize", "rdd", "toJSON"}.intersection(path.path):
        return Frame.opaque(path.data.inputs if path.data else ())
    return m.files.get(path) if isinstance(path, str) else None


def fetch(m: Machine, roles: Roles) -> Frame:
    if local := _local(m, roles.get("path")):
        return local
    frames = []
    for options in variants(m, roles):
        store, table = store_of(options), options.get("table", "")
        if store == "jdbc" and (_SUBQUERY.match(table) or ("query" in options and not table)):
            frames.append(sql.read_query(m, server(m.findings, options), table or options["query"]))
        elif view := store == "glue" and "name" in options and sql.view(m, options["name"]):
            frames.append(view)
        else:
            frames += [m.findings.read(target) for target in locate(m.findings, options)]
    frame = reduce(Frame.either, frames) if frames else Frame.opaque()
    if names := field_names(roles.get("columns")):
        return replace(frame, columns=tuple(Column(name, frame.find(name)) for name in names), rest=())
    return frame


def _read(m: Machine, roles: Roles, callee: Unknown) -> Value:
    frame = fetch(m, roles)
    if "csv" in (callee.path[-1], roles.get("type")) and "read" in callee.path:
        for source in (source for rest in frame.rest for source in rest.sources):
            source.numbered = text(roles.get("header", False)).lower() == "false"
    if "bucket" in roles or roles.get("platform") in ("dynamodb", "kinesis", "kafka", "mongodb"):
        return Unknown("the data", callee.path, frame)
    if callee.path[-1] in ("textFile", "wholeTextFiles", "binaryFiles"):
        return Unknown("the data", ("rdd",), frame.blurred())
    return replace(frame, flavor=_flavor(callee))


def _flavor(callee: Unknown) -> str:
    if callee.path[0] == "polars":
        return "polars"
    if callee.path[-1].startswith("read_"):
        return "pandas"
    return "dynamic" if any("dynamic_frame" in name or name == "getFrame" for name in callee.path[-2:]) else "spark"


def _write(m: Machine, roles: Roles, callee: Unknown) -> Value:
    frame = records.as_frame(roles.get("frame"))
    path = roles.get("path")
    if frame:
        frame.select(as_columns(field_names(roles.get("partitionkeys"))))  # These are now known to be columns.
    if "streamed" in roles:  # The batch function does the writing.
        return Unknown()
    if isinstance(path, Unknown) and _IN_MEMORY.intersection(path.path):
        path.data = frame
    elif (
        path is None
        and callee.path[-1].startswith("to_")
        and roles.get("platform") == "s3"
        and "catalog_table" not in roles
    ):
        return Unknown("the data", data=frame)
    else:
        if isinstance(path, str) and frame and "://" not in path:
            m.files[path] = frame
        put(m, roles, frame)
    return frame if frame and frame.flavor == "dynamic" else Unknown()


def _merge(m: Machine, roles: Roles, callee: Unknown) -> Value:
    """A step of Delta's merge builder. Each clause says which columns it writes."""
    source = records.as_frame(roles.get("frame")) or Frame.opaque()
    written = source if callee.path[-1].endswith("All") else Frame(inputs=source.inputs)
    for name, value in spread(roles.pop("assignments", None)).items():
        column = sql.expression(m, value) if isinstance(value, str) else as_column(value)
        own = frozenset(r for r in column.references if len(r.parts) == 1 or r.parts[0].lower() in source.aliases)
        written = written.with_column(text(name).rpartition(".")[2], source.resolve(replace(column, references=own)))
    put(m, roles, written)
    return Unknown("a merge", ("merge",), source, roles)


def put(m: Machine, roles: Roles, frame: Frame | None) -> None:
    for options in variants(m, roles, writing=True):
        if store_of(options) == "s3" and "path" not in options and "catalog_table" in options:
            options = {
                **options,
                "platform": "glue",
                "table": options["catalog_table"],
                "database": options.get("catalog_database", ""),
            }
        targets = locate(m.findings, options)
        for target in targets:
            m.findings.write(target, frame)
        if actions := [options[role] for role in ("preactions", "postactions") if role in options]:
            place = server(m.findings, {"type": "redshift"} if store_of(options) == "glue" else options)
            sql.run(m, place, ";\n".join(actions), staged=dict.fromkeys(targets, frame or Frame.opaque()))


def _run_sql(m: Machine, roles: Roles, callee: Unknown) -> Value:
    frames = []
    # Much else has a method called "execute". Without a connection in sight, only text that reads as SQL counts.
    connected = roles.get("platform") != "jdbc" or re.search("cursor|conn|statement|sql", ".".join(callee.path), re.I)
    for options in variants(m, roles):
        query = options.get("query")
        if query is None or not (connected or sql.looks_like_sql(query)):
            continue
        if store_of(options) == "none":
            if "s3://" in query:
                m.findings.leave_open(Gap("an embedded database's SQL reads or writes files in S3", "s3"))
        elif options["platform"] in ("glue", "athena"):
            catalog = sql.Catalog("spark" if options["platform"] == "glue" else "athena", options.get("database"))
            frames.append(sql.run(m, catalog, query))
        elif callee.path[-1] == "read_sql" and re.fullmatch(r"[\w.]+", query):
            frames.append(fetch(m, roles | {"table": query}))
        else:
            rows = records.as_frame(roles.get("parameters"))
            frames.append(sql.run(m, server(m.findings, options), query, parameters=rows))
    frame = reduce(Frame.either, frames) if frames else None
    if frame and (roles["platform"] == "glue" or callee.path[-1].startswith(("read_", "unload"))):
        return replace(frame, flavor=_flavor(callee))
    if callee.owner:
        callee.owner.data = frame  # A cursor hands out its last query's rows.
    return Unknown("the result of a query", callee.path, frame, callee.options)


def _list(m: Machine, roles: Roles, callee: Unknown) -> Value:
    if "path" in roles or "bucket" in roles:
        for options in variants(m, {role: roles.get(role) for role in ("path", "bucket")}):
            for target in locate(m.findings, options):
                m.findings.use(target, "list")
    if "path" in roles:
        return Items([m.lift(lambda path: text(path) + hole(LISTED), roles["path"])], loose=True)
    if "bucket" not in roles:
        return Unknown("the result of a paginated call")
    return Unknown(LISTING, options={"listed": roles.get("prefix", ""), "bucket": roles["bucket"]})


def _copy(m: Machine, roles: Roles, callee: Unknown) -> Value:
    def read(source: Value) -> Frame:
        if isinstance(source, dict):
            return fetch(m, flatten([("options", source)]) | {"platform": "s3"})
        if isinstance(source, str) and "://" not in source and "/" in source:
            bucket, _, key = source.lstrip("/").partition("/")
            return fetch(m, {"bucket": bucket, "key": key})
        return fetch(m, {"path": source, "platform": "s3"})

    put(m, roles, data_in([m.lift(read, roles.get("source"))]))
    return Unknown()


def _download(m: Machine, roles: Roles, callee: Unknown) -> None:
    frame, local = fetch(m, roles), roles.get("filename")
    m.files[text(local)] = frame
    if isinstance(local, Unknown):
        local.data = frame


def _upload(m: Machine, roles: Roles, callee: Unknown) -> None:
    put(m, roles, data_in([roles.get("filename")]) or m.files.get(text(roles.get("filename"))))


_ACTIONS: dict[str, Callable[[Machine, Roles, Unknown], Value]] = {
    "read": _read,
    "write": _write,
    "merge": _merge,
    "sql": _run_sql,
    "list": _list,
    "copy": _copy,
    "download": _download,
    "upload": _upload,
}
