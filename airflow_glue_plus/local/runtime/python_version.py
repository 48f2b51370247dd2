"""Holds a job's own code to the grammar of the Python that its Glue version has, which may be older than ours."""

from __future__ import annotations

import ast
import io
import sys
import tokenize
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path

from .run import ScriptRun

Version = tuple[int, int]
SHELL_PYTHON = (3, 9)
SPARK_PYTHONS = {"3.0": (3, 7), "4.0": (3, 10), "5.0": (3, 11), "5.1": (3, 11), "6.0": (3, 13), "6.1": (3, 14)}


def python_of(run: ScriptRun) -> Version | None:
    """Return the version of Python that the job has on AWS, or None for a Glue version that is not known."""
    if run.command == "pythonshell":
        return SHELL_PYTHON
    return SPARK_PYTHONS.get(run.glue_version or "")


def enforce(run: ScriptRun, folder: Path) -> None:
    """From now on, check each file below the folder as Python compiles it: the script, and the modules it imports."""
    python = python_of(run)
    if python is None or python >= sys.version_info[:2]:
        return
    prefix = f"{folder}/"

    # An audit hook is the one place that sees a script, a module in a folder and a module in a zip alike.
    def check_what_is_compiled(event: str, details: tuple[object, ...]) -> None:
        if event == "compile":
            source, path = details
            if isinstance(source, bytes) and str(path).startswith(prefix):
                check(decode_source(source), str(path).removeprefix(prefix), python)

    sys.addaudithook(check_what_is_compiled)


def check(source: str, name: str, python: Version) -> None:
    """Raise ``SyntaxError`` if the source is too new for this version of Python."""
    try:
        tree = ast.parse(source, name, feature_version=python)
    except SyntaxError as error:
        raise _too_new(error.msg, name, error.lineno, python) from None
    for line, since, what in (*_newer_nodes(tree, source), *_newer_f_strings(source)):
        if python < since:
            raise _too_new(f"{what} needs Python {since[0]}.{since[1]}", name, line, python)


def _too_new(reason: str, name: str, line: int | None, python: Version) -> SyntaxError:
    message = f"{reason}. On AWS this job has Python {python[0]}.{python[1]}"
    return SyntaxError(message, (name, line, None, None))


def _newer_nodes(tree: ast.AST, source: str) -> Iterator[tuple[int, Version, str]]:
    """Yield the line, the first version and a description of each form that ``feature_version`` lets through."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Return | ast.Yield) and _is_bare_unpacking(node.value, source):
            yield node.lineno, (3, 8), "Unpacking after return or yield without parentheses"
        elif isinstance(node, ast.For | ast.AsyncFor) and _is_bare_unpacking(node.iter, source):
            yield node.lineno, (3, 9), "Unpacking after 'in' without parentheses"
        elif isinstance(node, ast.Subscript) and _is_bare_unpacking(node.slice, source):
            yield node.lineno, (3, 11), "Unpacking in a subscript"
        elif isinstance(node, ast.arg) and isinstance(node.annotation, ast.Starred):
            yield node.lineno, (3, 11), "Unpacking in an annotation"
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            for decorator in node.decorator_list:
                if not _is_dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator):
                    yield decorator.lineno, (3, 9), "A decorator that is no dotted name"


def _is_bare_unpacking(node: ast.expr | None, source: str) -> bool:
    """Tell ``*a, b`` from ``(*a, b)``, which have the same tree. Put in a list, only the first is unpacked there."""
    if not isinstance(node, ast.Tuple) or not any(isinstance(item, ast.Starred) for item in node.elts):
        return False
    text = ast.get_source_segment(source, node) or ""
    wrapped = ast.parse(f"[{text}\n]", mode="eval").body
    return isinstance(wrapped, ast.List) and any(isinstance(item, ast.Starred) for item in wrapped.elts)


def _is_dotted_name(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name)


def _newer_f_strings(source: str) -> Iterator[tuple[int, Version, str]]:
    """As ``_newer_nodes``, for f-strings. Only from Python 3.12 do they have tokens, and then they need this."""
    if not hasattr(tokenize, "FSTRING_START"):
        return
    quotes: list[str] = []  # those of the f-strings that the token is in
    before = ""
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        kind = tokenize.tok_name[token.type]
        line = token.start[0]
        if kind == "FSTRING_END":
            quotes.pop()
        # An f-string's own text is in the braces only of those around it.
        around = quotes[:-1] if kind == "FSTRING_MIDDLE" else quotes
        if around and (kind == "COMMENT" or "\\" in token.string):
            yield line, (3, 12), "A backslash or a comment in an f-string's braces"
        for quote in around:
            if quote in token.string or (len(quote) == 1 and "\n" in token.string):
                yield line, (3, 12), "An f-string with its own quote or a line break in its braces"
        if quotes and before == "=" and token.type == tokenize.OP and token.string in ("}", "!", ":"):
            yield line, (3, 8), "An f-string with {name=}"
        if kind == "FSTRING_START":
            quotes.append(token.string.lstrip("fFrR"))
        before = token.string if token.type == tokenize.OP else ""
