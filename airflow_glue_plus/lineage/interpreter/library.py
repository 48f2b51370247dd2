"""Python's built-ins, and the parts of the standard library through which the names of datasets pass.

``urlparse("s3://lake/raw").netloc`` gives "lake". ``os.getenv("DB", "raw")`` gives the choice of "raw" and an unknown,
so the script reads a table in ``raw`` and one that is unresolved.

Each handler takes the machine, and then the arguments of the real function.
"""

from __future__ import annotations

import json
import posixpath
import re
import textwrap
from dataclasses import replace
from urllib.parse import unquote, unquote_plus, urlsplit

from airflow_glue_plus.lineage.datasets.findings import Gap
from airflow_glue_plus.lineage.interpreter.arguments import argument_parser, get_resolved_options
from airflow_glue_plus.lineage.interpreter.functions import call_super
from airflow_glue_plus.lineage.interpreter.iteration import ITERATION_FUNCTIONS
from airflow_glue_plus.lineage.interpreter.native import NATIVE_FUNCTIONS, call_natively, from_python
from airflow_glue_plus.lineage.machine import Jump, Machine
from airflow_glue_plus.lineage.values.choices import any_of, without_none
from airflow_glue_plus.lineage.values.frame import ColumnExpression
from airflow_glue_plus.lineage.values.holes import (
    OWN_COLUMNS,
    RUN_TIME,
    UNDERSCORED_COLUMNS,
    is_known_text,
    reason_after_replacing,
)
from airflow_glue_plus.lineage.values.kinds import (
    PICKED_BY_NAME,
    WRONG_USE,
    Bound,
    Builtin,
    Class,
    Handler,
    Instance,
    Unknown,
    Value,
    words,
)
from airflow_glue_plus.lineage.values.operations import dict_key, entries_of, subscript
from airflow_glue_plus.lineage.values.text import as_text, join_text
from airflow_glue_plus.lineage.values.unknowns import reason_of, unknown_from

# re.sub is tried only within these bounds, and without a repeated group, so that it can't backtrack for long.
_MAX_REGEX_SUBJECT = 200
_MAX_REGEX_LENGTH = 100
_MAX_REGEX_REPEATS = 2
_ITEMS_PER_STEP = 10
_CHECKED_TYPES = {"str": str, "list": list, "tuple": tuple, "dict": dict, "int": int, "float": float, "bool": bool}
#: A placeholder of ``string.Template``.
_TEMPLATE_FIELD = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
#: These take choices as they are: picking first would repeat the calls that they make.
_TAKE_CHOICES = frozenset({"print", "functools.partial", "functools.reduce", "dict", "types.SimpleNamespace"})


def call_library(machine: Machine, name: str, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Return the result of the function with this dotted name, or ``NotImplemented`` if it is not modelled."""
    if name not in _HANDLERS and name not in NATIVE_FUNCTIONS:
        return NotImplemented

    def call_with(*chosen: Value) -> Value:
        try:
            if name in NATIVE_FUNCTIONS:
                return call_natively(NATIVE_FUNCTIONS[name], *chosen, **kwargs)
            return _HANDLERS[name](machine, *chosen, **kwargs)
        except WRONG_USE:
            return unknown_from(*chosen)

    machine.spend(sum(len(arg) // _ITEMS_PER_STEP for arg in args if isinstance(arg, list | dict)))
    if name in _TAKE_CHOICES:
        return call_with(*args)
    result = machine.map_choices(call_with, *map(without_none, args))
    if isinstance(result, Unknown):  # As int() and json.loads() do, it may refuse what a run gives it.
        machine.fallible_calls += 1
    return result


def _re_sub(machine: Machine, pattern: Value, replacement: Value, subject: Value, count: Value = 0) -> Value:
    """Follow ``re.sub``, for the simple patterns that tidy a name."""
    if reason_of(subject) in (OWN_COLUMNS, UNDERSCORED_COLUMNS):
        return Unknown(reason_after_replacing(replacement))
    without_literals = re.sub(r"\\.|\[[^\]]*\]|\(\?", "", pattern)
    repeats = len(re.findall(r"[*+?{]", without_literals))
    repeats_a_group = re.search(r"\)[*+{]", pattern)
    is_long = len(subject) > _MAX_REGEX_SUBJECT or len(pattern + replacement) > _MAX_REGEX_LENGTH
    if is_long or repeats > _MAX_REGEX_REPEATS or repeats_a_group:
        return Unknown("a regular expression")
    return call_natively(re.sub, pattern, replacement, subject, count=count)


def _urlparse(machine: Machine, url: Value, *_: Value, **__: Value) -> Value:
    try:
        parts = urlsplit(url)
    except WRONG_USE:
        return unknown_from(url)
    if not parts.netloc and not is_known_text(url):  # The hole may hold the scheme and host.
        return unknown_from(url)
    return Instance(parts._asdict() | {"hostname": parts.hostname})


def _json_loads(machine: Machine, source: Value, **_: Value) -> Value:
    if not isinstance(source, str):
        return source  # What is unknown stays so, and keeps its rows.
    try:
        return from_python(json.loads(source))
    except ValueError:
        return Unknown(reason_of(source) or "text that is not valid JSON")


def _isinstance(machine: Machine, value: Value, types: Value) -> Value:
    if isinstance(value, Unknown | ColumnExpression):
        return Unknown()
    checked = []
    for given in types if isinstance(types, tuple) else [types]:
        name = ".".join(given.path) if isinstance(given, Unknown) else ""
        if name not in _CHECKED_TYPES:
            return Unknown()
        checked.append(_CHECKED_TYPES[name])
    return isinstance(value, tuple(checked))


def _getattr(machine: Machine, value: Value, name: Value, *default: Value) -> Value:
    if not is_known_text(name):
        return replace(unknown_from(name), origin=PICKED_BY_NAME)
    found = machine.attribute(value, name)
    is_absent = isinstance(value, Instance) and isinstance(found, Unknown) and name not in value.names
    if is_absent and default:
        return default[0]
    return found


def _setattr(machine: Machine, value: Value, name: Value, new: Value) -> None:
    if isinstance(value, Instance | Class):
        machine.store(value.names, dict_key(name), new)


def _exit(machine: Machine, *_: Value) -> Value:
    raise Jump("exit")


def _getenv(machine: Machine, name: Value, default: Value = None) -> Value:
    return any_of([subscript(Unknown.imported("os.environ"), name), default])


def _template(machine: Machine, template: Value) -> Instance:
    def substitute(args: list[Value], kwargs: dict[str, Value]) -> Value:
        values = entries_of(args[0]) | kwargs if args else kwargs
        start, *fields = _TEMPLATE_FIELD.split(as_text(template))
        pieces = [start]
        for braced, plain, text_after in zip(fields[0::3], fields[1::3], fields[2::3], strict=True):
            pieces += [as_text(values.get(braced or plain, Unknown())), text_after]
        return join_text(pieces)

    return Instance(dict.fromkeys(("substitute", "safe_substitute"), Builtin(substitute)))


def _namedtuple(machine: Machine, name: Value, fields: Value, **_: Value) -> Class:
    if isinstance(fields, str):
        fields = fields.replace(",", " ").split()
    return Class(names={}, bases=[], fields=list(map(as_text, fields)))


def _dataclass_field(machine: Machine, default: Value = None, default_factory: Value = None, **_: Value) -> Value:
    return machine.call(default_factory) if default_factory else default


def _dict(machine: Machine, items: Value = None, /, **more: Value) -> dict[Value, Value]:
    return entries_of(items) | more


def _copy(machine: Machine, value: Value) -> Value:
    return dict(value) if isinstance(value, dict) else value


def _str(machine: Machine, value: Value = "", *_: Value) -> Value:
    return value if isinstance(value, Unknown) else as_text(value)  # A hole would lose the rows that it holds.


def _partial(machine: Machine, function: Value, /, *args: Value, **kwargs: Value) -> Bound:
    return Bound(function, list(args), kwargs)


def _import_module(machine: Machine, name: Value, *_: Value, **__: Value) -> Value:
    if is_known_text(name) and re.fullmatch(r"\w[\w.]*", name):
        return machine.module(name)
    machine.findings.add_gap(Gap(f"the module that is imported depends on {reason_of(name) or RUN_TIME}"))
    return unknown_from(name)


def _quoted_identifier(machine: Machine, *parts: Value) -> str:
    return ".".join(f'"{as_text(part)}"' for part in parts)


_RETURN_THEIR_ARGUMENT = words(
    "sqlalchemy.text sqlalchemy.sql.text contextlib.closing psycopg2.sql.SQL psycopg2.sql.Literal"
)
_GET_RESOLVED_OPTIONS = words("getResolvedOptions awsglue.utils.getResolvedOptions GlueArgParser.getResolvedOptions")

_HANDLERS: dict[str, Handler] = {
    **ITERATION_FUNCTIONS,
    **dict.fromkeys(_RETURN_THEIR_ARGUMENT, lambda machine, value: value),
    **dict.fromkeys(_GET_RESOLVED_OPTIONS, get_resolved_options),
    **dict.fromkeys(("dict", "collections.OrderedDict"), _dict),
    **dict.fromkeys(("exit", "quit", "sys.exit", "os._exit"), _exit),
    **dict.fromkeys(("os.getenv", "os.environ.get"), _getenv),
    **dict.fromkeys(("urllib.parse.urlparse", "urllib.parse.urlsplit"), _urlparse),
    **dict.fromkeys(("os.path.join", "posixpath.join"), lambda machine, *parts: posixpath.join(*map(as_text, parts))),
    **dict.fromkeys(("copy.copy", "copy.deepcopy"), _copy),
    **dict.fromkeys(("importlib.import_module", "__import__"), _import_module),
    "urllib.parse.unquote": lambda machine, value: unquote(as_text(value)),
    "urllib.parse.unquote_plus": lambda machine, value: unquote_plus(as_text(value)),
    "psycopg2.sql.Identifier": _quoted_identifier,
    "str": _str,
    "print": lambda machine, *_, **__: None,
    "re.sub": _re_sub,
    "isinstance": _isinstance,
    "getattr": _getattr,
    "setattr": _setattr,
    "super": call_super,
    "globals": lambda machine: machine.scope.module_scope().names,
    "locals": lambda machine: machine.scope.names,
    "vars": lambda machine, value: getattr(value, "names", value),
    "json.loads": _json_loads,
    "textwrap.dedent": lambda machine, value: textwrap.dedent(as_text(value)),
    "string.Template": _template,
    "types.SimpleNamespace": lambda machine, /, **names: Instance(names),
    "collections.namedtuple": _namedtuple,
    "dataclasses.field": _dataclass_field,
    "functools.partial": _partial,
    "argparse.ArgumentParser": argument_parser,
}
