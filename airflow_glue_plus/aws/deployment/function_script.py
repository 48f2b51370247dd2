"""A self-contained Python function as the script of a job, for ``@task.glue_job``.

The script is the function's own text, inside a ``define()`` that returns it, followed by the text of
job_module.py. Its hash names it in S3, so any change to either redeploys the job.
"""

from __future__ import annotations
import __future__

import ast
import builtins
import inspect
import symtable
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from airflow_glue_plus.aws.deployment import job_module
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.base import Job, SparkJob
from airflow_glue_plus.jobs.facts import GlueVersion
from airflow_glue_plus.options.descriptions import is_pending

# The minor version of the Python that a job has. Newer Glue versions are not checked.
_SPARK_PYTHONS: dict[str, int] = {GlueVersion.V3_0: 7, GlueVersion.V4_0: 10, GlueVersion.V5_0: 11, GlueVersion.V5_1: 11}
_SHELL_AND_RAY_PYTHON = 9
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


@dataclass(frozen=True)
class FunctionScript:
    """The script, and whether the function has a result to hand back."""

    name: str
    text: str
    returns: bool

    @classmethod
    def of(cls, function: Callable[..., Any]) -> FunctionScript:
        """Make the script, or refuse a function that could not run away from its file."""
        name = getattr(function, "__name__", repr(function))
        node, lines = _source(name, function)
        _check_imports(name, node)
        # Inside a function of its own, its name can clash with nothing else in the script.
        definition = f"def define():\n{_definition(node, lines)}\n    return {node.name}\n"
        if function.__code__.co_flags & __future__.annotations.compiler_flag:
            definition = f"from __future__ import annotations\n\n\n{definition}"
        _check_names(name, function, definition)
        text = (
            f"# Made by @task.glue_job from the function {name}. A change here is lost at the task's next run.\n"
            f"{definition}\n\n{inspect.getsource(job_module)}\n\n"
            'if __name__ == "__main__":\n    run(define())\n'
        )
        returns = any(_returns_a_value(part) for part in _own_nodes(node))
        return cls(name, text, returns)

    def check_for(self, job: Job) -> None:
        """Refuse syntax that the job's Python lacks, as far as this Python's parser can tell."""
        minor: int | None = _SHELL_AND_RAY_PYTHON
        if isinstance(job, SparkJob):
            minor = None if is_pending(job.glue_version) else _SPARK_PYTHONS.get(job.glue_version)
        try:
            ast.parse(self.text, feature_version=minor)
        except SyntaxError as error:
            _refuse(self.name, f"must run on Python 3.{minor}, which this {type(job).__name__} has. {error.msg}")


def _refuse(name: str, problem: str) -> NoReturn:
    raise InputError(f"@task.glue_job: the function {name!r} {problem}.") from None


def _source(name: str, function: Callable[..., Any]) -> tuple[ast.FunctionDef, list[str]]:
    """Return the function's syntax tree, and the lines that the tree's line numbers refer to."""
    if hasattr(function, "__wrapped__"):
        _refuse(name, "has another decorator, which would not reach Glue. Use it on a function inside this one")
    if not inspect.isfunction(function) or function.__code__.co_name == "<lambda>":
        _refuse(name, "must be written with def")
    if function.__code__.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_GENERATOR):
        _refuse(name, "is async or has a yield, so calling it would not run it. Make it a plain function")
    try:
        source = inspect.getsource(function)
    except OSError:
        _refuse(name, "has no source that Python can find. Put it in a .py file")
    if source[0].isspace():  # removing the indent would also change strings of several lines
        source = f"if True:\n{source}"
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    return functions[0], source.split("\n")  # the walk is breadth first, so that is the outermost


def _definition(node: ast.FunctionDef, lines: list[str]) -> str:
    """Return the function four spaces in, without its decorators and annotations. Its body stays as it was written."""
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    header = f"    def {node.name}({ast.unparse(node.args)}):"

    first = node.body[0]
    before_first = lines[first.lineno - 1].encode()[: first.col_offset]  # the offset counts bytes
    if before_first.strip():  # the body shares the header's line
        return f"{header} {'; '.join(map(ast.unparse, node.body))}"

    decorators = getattr(first, "decorator_list", ())  # they stand above the line of their def
    start = min(part.lineno for part in (first, *decorators))
    inside_strings = _lines_inside_strings(node)
    result = [header]
    for number, line in enumerate(lines[start - 1 : node.end_lineno], start):
        if line and number not in inside_strings:
            line = f"    {line}"
        result.append(line)
    return "\n".join(result)


def _lines_inside_strings(node: ast.AST) -> set[int]:
    """Return the numbers of the lines that start inside a string, whose value an indent would change."""
    numbers: set[int] = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Constant | ast.JoinedStr) and part.end_lineno:
            numbers.update(range(part.lineno + 1, part.end_lineno + 1))
    return numbers


def _check_names(name: str, function: Callable[..., Any], definition: str) -> None:
    """Refuse a function that uses a name of its module, or of a function around it."""
    outside = set(function.__code__.co_freevars) - {function.__code__.co_name}  # it may call itself
    with suppress(SyntaxError):  # a nonlocal, which is among those already
        scope_of_define = symtable.symtable(definition, name, "exec").get_children()[0]
        for used in _global_names(scope_of_define):
            is_builtin = hasattr(builtins, used) and used not in function.__globals__
            if not is_builtin and used != "__name__":
                outside.add(used)
    if outside:
        _refuse(
            name,
            f"is not self-contained: it uses {', '.join(sorted(outside))} from outside itself. Only its own text goes "
            "to Glue, so put imports, constants and helpers inside it, or pass values as arguments",
        )


def _global_names(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
    for child in scope.get_children():
        yield from _global_names(child)


def _check_imports(name: str, node: ast.FunctionDef) -> None:
    for part in ast.walk(node):
        if isinstance(part, ast.Import):
            cannot_work = any(_is_of_airflow(alias.name) for alias in part.names)
        elif isinstance(part, ast.ImportFrom):
            is_relative = part.level > 0
            cannot_work = is_relative or _is_of_airflow(part.module or "")
        else:
            continue
        if cannot_work:
            _refuse(
                name,
                f"is not self-contained: '{ast.unparse(part)}' cannot work in Glue, which has neither Airflow nor "
                "the DAG's folder. Pass values as arguments, and ship modules with extra_python_files",
            )


def _is_of_airflow(module: str) -> bool:
    return module.partition(".")[0] == "airflow"


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes of a function, without the functions and classes inside it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _SCOPES):
            yield child
            yield from _own_nodes(child)


def _returns_a_value(node: ast.AST) -> bool:
    return isinstance(node, ast.Return) and node.value is not None and ast.unparse(node.value) != "None"
