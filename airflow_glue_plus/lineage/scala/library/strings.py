"""The methods of strings, numbers and dates.

``"a.b".split("\\\\.")`` gives two parts, and ``LocalDate.parse(day).minusDays(1)`` a real date if the day is known.
A URI or one of Hadoop's paths is held as its text, so their methods are here too.
"""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Callable
from datetime import date, timedelta

from airflow_glue_plus.lineage.interpreter.native import call_natively
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.scala.library.loops import call_for_each
from airflow_glue_plus.lineage.scala.values import to_text, unchanged
from airflow_glue_plus.lineage.values.choices import without_none
from airflow_glue_plus.lineage.values.holes import has_hole, is_known_text
from airflow_glue_plus.lineage.values.kinds import Handler, Items, Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import compare, negate, subscript, truth
from airflow_glue_plus.lineage.values.text import call_string_method, join_text, percent_format
from airflow_glue_plus.lineage.values.unknowns import unknown_from

#: A regular expression that matches only itself, once its backslashes are dropped.
_LITERAL_PATTERN = re.compile(r"(?:[^\\.^$|?*+()\[\]{}]|\\\W)+")
#: In a format, what Python's ``%`` reads in another way than Java, or not at all.
_JAVAS_OWN_FORMAT = re.compile(r"%(\d+\$|[-#0 +]*[,(<]|[tTbBSn])")
#: A piece of a pattern of ``DateTimeFormatter``: quoted text, a run of one letter, or any other character.
_DATE_PIECE = re.compile(r"'([^']*)'|(([a-zA-Z])\3*)|(.)")
_DATE_FIELDS = {"yyyy": "%Y", "uuuu": "%Y", "yy": "%y", "MM": "%m", "dd": "%d"}
_MAX_FILTERED_TEXT = 99


def interpolate(machine: Machine, value: Value, spec: str) -> Value:
    """Return the text of one ``$value`` of a string. ``spec`` is a format such as ``%02d``, or empty."""
    if spec:
        return machine.map_choices(lambda chosen: format_text(machine, spec, chosen), without_none(value))
    return machine.map_choices(lambda chosen: _printed(machine, chosen), without_none(value))


def _printed(machine: Machine, value: Value) -> str:
    own_method = getattr(value, "names", {}).get("toString")
    return to_text(machine.call(own_method) if own_method else value)


def format_text(machine: Machine, template: str, *args: Value) -> Value:
    if _JAVAS_OWN_FORMAT.search(template.replace("%%", "")):
        return unknown_from(*args)
    return percent_format(template, tuple(arg if type(arg) is int else to_text(arg) for arg in args))


def _like_python(name: str) -> Handler:
    return lambda machine, text, *args: call_string_method(text, name, list(args), {})


def _strip_margin(machine: Machine, text: str, margin: str = "|") -> str:
    return re.sub(rf"(?m)^[ \t]*{re.escape(margin)}", "", text)


def _literal(pattern: str) -> str | None:
    return re.sub(r"\\(.)", r"\1", pattern) if _LITERAL_PATTERN.fullmatch(pattern) else None


def _split(machine: Machine, text: str, pattern: str, limit: int = 0) -> Value:
    # A single character is taken as it is: split('.') is common, and split(".") is of no use.
    separator = pattern if len(pattern) == 1 else _literal(pattern)
    if separator is None:
        return NotImplemented
    parts = call_string_method(text, "split", [separator, limit - 1 if limit > 0 else -1], {})
    while limit == 0 and text and isinstance(parts, list) and parts and parts[-1] == "":
        parts.pop()
    return parts


def _replace_matches(count: int) -> Handler:
    def replace(machine: Machine, text: str, pattern: str, replacement: Value) -> Value:
        replacement = to_text(replacement)
        literal = _literal(pattern)
        if literal is not None and not re.search(r"[$\\]", replacement):
            return call_string_method(text, "replace", [literal, replacement, count or -1], {})
        if re.search(r"\\[pPQ]|&&", pattern):  # Python reads these in another way.
            return NotImplemented
        with_groups = re.sub(r"\$(\d)", r"\\g<\1>", replacement)
        return machine.call(Unknown.imported("re.sub"), [pattern, with_groups, text, count])

    return replace


def _filter(keeps: bool) -> Handler:
    def kept_characters(machine: Machine, text: str, test: Value) -> Value:
        if has_hole(text) or len(text) > _MAX_FILTERED_TEXT:
            return NotImplemented
        answers = [truth(answer) for answer in call_for_each(machine, Items(text), test)]
        if None in answers:
            return NotImplemented
        return "".join(letter for letter, answer in zip(text, answers, strict=True) if answer is keeps)

    return kept_characters


def _equals_ignoring_case(machine: Machine, text: str, other: str) -> Value:
    return compare(ast.Eq(), text.lower(), other.lower())


def _url_part(name: str) -> Handler:
    return lambda machine, url: machine.attribute(machine.call(Unknown.imported("urllib.parse.urlparse"), [url]), name)


def _natively(function: Callable[..., Value]) -> Handler:
    return lambda machine, text, *args: call_natively(function, text, *args)


def _key_of(machine: Machine, url: str) -> Value:
    return call_string_method(to_text(_url_part("path")(machine, url)), "removeprefix", ["/"], {})


def strftime_format(pattern: Value) -> str | None:
    """Return Python's format for a pattern such as ``yyyy/MM/dd``, or None if it has other fields."""
    if not is_known_text(pattern):
        return None
    pieces = []
    for quoted, letters, _, other in _DATE_PIECE.findall(pattern):
        if letters and letters not in _DATE_FIELDS:
            return None
        pieces.append(_DATE_FIELDS[letters] if letters else (quoted or other).replace("%", "%%"))
    return "".join(pieces)


def _format_date(machine: Machine, day: date, pattern: Value) -> Value:
    python_format = strftime_format(pattern)
    return day.strftime(python_format) if python_format else unknown_from(pattern)


def _moved(days_per_unit: int) -> Handler:
    return lambda machine, day, count: call_natively(lambda known: day + timedelta(days_per_unit * known), count)


def _moved_by_months(months_per_unit: int) -> Handler:
    def move(day: date, count: int) -> date:
        year, month = divmod(day.year * 12 + day.month - 1 + months_per_unit * count, 12)
        first = date(year, month + 1, 1)
        last = (first + timedelta(31)).replace(day=1) - timedelta(1)
        return first.replace(day=min(day.day, last.day))

    return lambda machine, day, count: call_natively(move, day, count)


def _format(machine: Machine, text: str, *args: Value) -> Value:
    if len(args) == 1 and isinstance(args[0], date) and "%" not in text:  # A formatter is held as its pattern.
        return _format_date(machine, args[0], text)
    if "%" not in text and args:
        return unknown_from(*args)
    return format_text(machine, text, *args)


STRING_METHODS: dict[str, Handler] = {
    **dict.fromkeys(words("toUri toURI key getBytes intern mkString"), unchanged),
    **dict.fromkeys(("toInt", "toLong"), _natively(int)),
    **dict.fromkeys(("length", "size"), _natively(len)),
    **dict.fromkeys(("getHost", "getBucket", "getAuthority"), _url_part("netloc")),
    "toLowerCase": lambda machine, text, *locale: text.lower(),
    "toUpperCase": lambda machine, text, *locale: text.upper(),
    "toBoolean": _natively(lambda text: {"true": True, "false": False}[text.lower()]),
    "capitalize": _natively(lambda text: text[:1].upper() + text[1:]),
    "trim": _like_python("strip"),
    "stripPrefix": _like_python("removeprefix"),
    "stripSuffix": _like_python("removesuffix"),
    "startsWith": _like_python("startswith"),
    "endsWith": _like_python("endswith"),
    "indexOf": _like_python("find"),
    "lastIndexOf": _like_python("rfind"),
    "isWhitespace": _like_python("isspace"),
    "isDigit": _like_python("isdigit"),
    "replace": _like_python("replace"),
    "replaceAll": _replace_matches(0),
    "replaceFirst": _replace_matches(1),
    "split": _split,
    **dict.fromkeys(("getLines", "linesIterator"), _like_python("splitlines")),
    "stripMargin": _strip_margin,
    "format": _format,
    "concat": lambda machine, text, other: join_text([text, to_text(other)]),
    "contains": lambda machine, text, part: compare(ast.In(), part, text),
    "equalsIgnoreCase": _equals_ignoring_case,
    "isEmpty": lambda machine, text: negate(text),
    "nonEmpty": lambda machine, text: negate(negate(text)),
    "substring": lambda machine, text, start, end=None: subscript(text, slice(start, end)),
    "filter": _filter(True),
    "filterNot": _filter(False),
    "getPath": _url_part("path"),
    "getScheme": _url_part("scheme"),
    "getKey": _key_of,
    "getName": _natively(lambda path: posixpath.basename(path.rstrip("/"))),
    "getParent": _natively(lambda path: posixpath.dirname(path.rstrip("/"))),
}
NUMBER_METHODS: dict[str, Handler] = {
    **dict.fromkeys(("toInt", "toLong"), unchanged),
    "max": _natively(max),
    "min": _natively(min),
}
DATE_METHODS: dict[str, Handler] = {
    "plusDays": _moved(1),
    "minusDays": _moved(-1),
    "plusWeeks": _moved(7),
    "minusWeeks": _moved(-7),
    "plusMonths": _moved_by_months(1),
    "minusMonths": _moved_by_months(-1),
    "plusYears": _moved_by_months(12),
    "minusYears": _moved_by_months(-12),
    "withDayOfMonth": _natively(lambda day, number: day.replace(day=number)),
    "getYear": lambda machine, day: day.year,
    "getMonthValue": lambda machine, day: day.month,
    "getDayOfMonth": lambda machine, day: day.day,
    "isBefore": lambda machine, day, other: compare(ast.Lt(), day, other),
    "isAfter": lambda machine, day, other: compare(ast.Gt(), day, other),
    "isEqual": lambda machine, day, other: compare(ast.Eq(), day, other),
    "format": _format_date,
}
