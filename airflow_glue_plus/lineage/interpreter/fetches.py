"""The calls by which a script reads a file's text, its workflow's properties or a list of the catalog.

::

    tables = json.load(s3.get_object(Bucket="conf", Key="tables.json")["Body"])
    sql = open("daily.sql").read()
    day = glue.get_workflow_run_properties(Name=workflow, RunId=run)["RunProperties"]["day"]
    names = [table["Name"] for table in glue.get_tables(DatabaseName="raw")["TableList"]]

Each gives what ``lineage.fetching`` has fetched, in the shape that the real call gives it. Until then it gives an
unknown whose reason is the request.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from itertools import starmap

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage.documents import FILE_SUFFIXES, SECRET, parse_yaml
from airflow_glue_plus.lineage.fetching import FileRequest, ListingRequest, PropertiesRequest, Request
from airflow_glue_plus.lineage.interpreter.library import call_library
from airflow_glue_plus.lineage.interpreter.native import from_python
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.choices import any_of
from airflow_glue_plus.lineage.values.holes import has_hole, hole, is_known_text, known_end
from airflow_glue_plus.lineage.values.kinds import Builtin, Instance, Items, Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import dict_get, entries_of
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unknowns import reason_of, unknown_from
from airflow_glue_plus.options.sensitive import is_secret

#: The option of an open file that holds its path, or None if what it gives is not the whole of today's file.
FILE_OPTION = "file"

_GLUE_API = "a call to the Glue API"
_OPEN_FILES = words("Body open BytesIO")
_PARSE_YAML = words("yaml.safe_load yaml.load yaml.full_load")
_PARSE_JSON = words("json.load simplejson.load")
_READ_RESOURCE = words("pkgutil.get_data importlib.resources.read_text pkg_resources.resource_string")
_PLAIN_PATH = re.compile(r"[\w./=@+ -]{1,300}")
_SHOW_TABLES = re.compile(r"\s*show\s+tables\s+(?:in|from)\s+`?(\w+)`?[\s;]*", re.I)
_CHARACTERS_PER_STEP = 10
#: Makes what a listing gives for one table, from its database, name and location.
_TableEntry = Callable[[str, str, str], Value]


def call_fetching(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Return the result of a call that reads something which can be fetched, or ``NotImplemented``."""
    for model in (_read_file, _call_glue, _list_through_library):
        result = model(machine, callee, args, kwargs)
        if result is not NotImplemented:
            machine.fallible_calls += 1
            return result
    return NotImplemented


def _answer(machine: Machine, request: Request) -> Value:
    return machine.findings.fetched.answer(request, machine.findings.line)


def _read_file(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    name = callee.name
    dotted_name = ".".join(callee.path)
    if name in ("read", "getvalue") and not args:
        return _text_of_open_file(machine, callee.owner)
    if name in ("read_text", "read_bytes") and callee.owner and not args:  # (folder / "daily.sql").read_text()
        return _text_of_local_file(machine, callee.owner.name)
    if dotted_name in _READ_RESOURCE and len(args) > 1:
        return _text_of_local_file(machine, f"{as_text(args[0]).replace('.', '/')}/{as_text(args[1])}")
    if dotted_name in _PARSE_JSON and args:
        text = machine.map_choices(partial(_text_or_itself, machine), args[0])
        return NotImplemented if text is args[0] else call_library(machine, "json.loads", [text], {})
    if dotted_name in _PARSE_YAML and args:
        text = machine.map_choices(partial(_text_or_itself, machine), args[0])
        return machine.map_choices(partial(_yaml_value, machine), text)
    return NotImplemented


def _text_or_itself(machine: Machine, value: Value) -> Value:
    text = _text_of_open_file(machine, value)
    return value if text is NotImplemented else text


def _text_of_open_file(machine: Machine, file: Value) -> Value:
    """Return the text of an open file or of a reply's body, or ``NotImplemented`` if it is none that is fetched."""
    if not isinstance(file, Unknown) or file.name not in _OPEN_FILES:
        return NotImplemented
    path = file.options.get(FILE_OPTION, "")
    if path is None:
        return NotImplemented
    if stored := machine.findings.dataset_of(file.data):
        return _text(machine, str(stored), file)
    return NotImplemented if file.data else _text_of_local_file(machine, path)


def _text_of_local_file(machine: Machine, path: str) -> Value:
    """Return the text of a file that was downloaded or is shipped with the job, or ``NotImplemented``."""
    if path in machine.local_files:
        rows = machine.local_files[path]
        stored = machine.findings.dataset_of(rows)
        return _text(machine, str(stored), Unknown(data=rows)) if stored else NotImplemented
    if has_hole(path):  # Its folder may be unknown, but not a part of its name.
        path = known_end(path).partition("/")[2]
    if not _PLAIN_PATH.fullmatch(path):
        return NotImplemented
    return _text(machine, path, Unknown())


def _text(machine: Machine, location: str, file: Unknown) -> Value:
    if not location.lower().endswith(FILE_SUFFIXES):
        return NotImplemented
    request = FileRequest(location)
    text = _answer(machine, request)
    if text is None:
        return Unknown(str(request), data=file.data)
    machine.spend_on(text)
    return text


def _yaml_value(machine: Machine, text: Value) -> Value:
    if not isinstance(text, str):
        return unknown_from(text)
    machine.spend(len(text) // _CHARACTERS_PER_STEP)
    try:
        return from_python(parse_yaml(text))
    except InputError:
        return Unknown(reason_of(text) or "text that is not valid YAML")


def _call_glue(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Follow the methods of boto3's client for Glue."""
    name = callee.name
    if name == "put_workflow_run_properties":
        _note_changed_properties(machine, kwargs)
    if name == "get_workflow_run_properties":
        return {"RunProperties": machine.map_choices(partial(_properties, machine), *_workflow_run(kwargs))}
    if name in _LISTINGS and not args and callee.origin[:1] != ("awswrangler",):
        return _LISTINGS[name](machine, kwargs)
    if name == "get_paginator" and args and is_known_text(args[0]) and args[0] in _LISTINGS:
        return _paginator(partial(_LISTINGS[args[0]], machine))
    return NotImplemented


def _workflow_run(kwargs: dict[str, Value]) -> tuple[Value, Value]:
    return kwargs.get("Name"), kwargs.get("RunId")


def _fetched_properties(machine: Machine, workflow: Value, run_id: Value) -> dict[str, str] | None:
    if not is_known_text(workflow):
        return None
    found: dict[str, str] | None = _answer(machine, PropertiesRequest(workflow, _known_or_none(run_id)))
    return found


def _known_or_none(value: Value) -> str | None:
    return value if is_known_text(value) else None


def _properties(machine: Machine, workflow: Value, run_id: Value) -> Value:
    reason = str(PropertiesRequest("", None))
    fetched = _fetched_properties(machine, workflow, run_id)
    changed = machine.findings.fetched.changed_properties
    if fetched is None or any(map(has_hole, changed)):
        return Unknown(reason)
    properties: dict[Value, Value] = {}
    for name, value in fetched.items():
        if is_secret(name, value):
            properties[name] = hole(SECRET)
        elif name in changed:
            properties[name] = hole("a workflow property that the script sets")
        elif is_known_text(run_id):
            properties[name] = value
        else:  # A default, which a run or an earlier job may replace.
            properties[name] = any_of([value, hole(reason)])
    if not is_known_text(run_id):
        properties[hole(reason)] = Unknown(reason)
    return properties


def _note_changed_properties(machine: Machine, kwargs: dict[str, Value]) -> None:
    """Note each property that the script sets. Scripts also put back those that they got, which changes nothing."""
    fetched = _fetched_properties(machine, *_workflow_run(kwargs))
    if not fetched or not is_known_text(kwargs.get("RunId")):
        return
    got = entries_of(_properties(machine, *_workflow_run(kwargs)))
    for name, value in entries_of(kwargs.get("RunProperties")).items():
        if value is not got.get(name):  # An equal text that the script made may be why the property has it.
            machine.findings.fetched.note_changed_property(as_text(name))


def _listed(machine: Machine, request: ListingRequest, entry: Callable[[str, str], Value]) -> Value:
    """Return an entry for each name in a list of the catalog."""
    locations = _answer(machine, request)
    if locations is None:
        return Unknown(str(request))
    machine.spend(len(locations))
    return Items(starmap(entry, locations.items()), depth=machine.depth)


def _tables(machine: Machine, database: Value, entry: _TableEntry, expression: Value = None) -> Value:
    """Return an entry for each of a database's tables."""

    def tables_of(one_database: Value) -> Value:
        if not is_known_text(one_database) or not (expression is None or is_known_text(expression)):
            return Unknown(reason_of(one_database, expression) or _GLUE_API)
        return _listed(machine, ListingRequest(one_database, expression), partial(entry, one_database))

    return machine.map_choices(tables_of, database)


def _with_other_keys(known: dict[str, Value]) -> dict[str, Value]:
    return {hole(_GLUE_API): Unknown(_GLUE_API)} | known  # First, as they replace none of the known ones.


def _table_entry(database: str, name: str, location: str) -> dict[str, Value]:
    storage = _with_other_keys({"Location": location} if location else {})
    return _with_other_keys({"Name": name, "DatabaseName": database, "StorageDescriptor": storage})


def _get_tables(machine: Machine, kwargs: dict[str, Value]) -> Value:
    if not kwargs.keys() <= {"DatabaseName", "Expression", "NextToken", "MaxResults", "PaginationConfig"}:
        return Unknown(_GLUE_API)  # Another account's catalog, or an earlier time.
    return {"TableList": _tables(machine, kwargs.get("DatabaseName"), _table_entry, kwargs.get("Expression"))}


def _get_databases(machine: Machine, kwargs: dict[str, Value]) -> Value:
    if not kwargs.keys() <= {"NextToken", "MaxResults", "PaginationConfig"}:
        return Unknown(_GLUE_API)
    return {"DatabaseList": _listed(machine, ListingRequest(None), lambda name, _: _with_other_keys({"Name": name}))}


#: Each gives the whole list as one page.
_LISTINGS = {"get_tables": _get_tables, "get_databases": _get_databases}


def _paginator(page_of: Callable[[dict[str, Value]], Value]) -> Instance:
    return Instance({"paginate": Builtin(lambda args, kwargs: Items([page_of(kwargs)]))})


def _list_through_library(machine: Machine, callee: Unknown, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Follow the listings of Spark, of Glue's context and of awswrangler."""
    given = [*args, *kwargs.values()]
    if len(given) != 1:
        return NotImplemented
    if callee.path[-2:] == ("catalog", "listTables"):
        return _tables(machine, given[0], _spark_table)
    if callee.name == "sql" and is_known_text(given[0]) and (shown := _SHOW_TABLES.fullmatch(given[0])):
        return _shown_tables(_tables(machine, shown[1], _shown_table))
    if callee.name == "tableNames":
        return _tables(machine, given[0], lambda database, name, _: name)
    if callee.path == ("awswrangler", "catalog", "get_tables") and "database" in kwargs:
        return _tables(machine, given[0], _table_entry)
    return NotImplemented


def _spark_table(database: str, name: str, _: str) -> Instance:
    return Instance({"name": name, "database": database, "isTemporary": False})


def _shown_table(database: str, name: str, _: str) -> Instance:
    """Return a row of ``SHOW TABLES``, whose fields a script takes by attribute or by subscript."""
    fields = {"namespace": database, "database": database, "tableName": name, "isTemporary": False}
    return Instance(fields | {"__getitem__": Builtin(lambda args, _: dict_get(fields, args[0], Unknown()))})


def _shown_tables(rows: Value) -> Value:
    """Return the frame of ``SHOW TABLES``. Only ``collect``, with or without a ``select``, is followed."""
    if isinstance(rows, Unknown):
        return rows
    frame = Instance({"collect": Builtin.returning(rows)})
    frame.names["select"] = Builtin(lambda args, _: frame if all(map(is_known_text, args)) else Unknown(_GLUE_API))
    return frame
