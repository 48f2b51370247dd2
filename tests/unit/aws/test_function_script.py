"""A function as a script: what is refused, and that the rest means in Glue what it meant in its file."""

import ast
import functools
import json
import os
import runpy
import sys
from datetime import UTC, date
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_glue_plus import PySparkEtlJob, PythonShellJob, RayJob
from airflow_glue_plus.aws.deployment import job_module
from airflow_glue_plus.aws.deployment.function_script import FunctionScript
from airflow_glue_plus.errors import InputError

LIMIT = 3


def shipped(function):
    namespace = {"__name__": "script"}
    exec(FunctionScript.of(function).text, namespace)
    return namespace["define"]()


def from_file(tmp_path, source):
    (tmp_path / "dag.py").write_bytes(source.encode())
    return runpy.run_path(str(tmp_path / "dag.py"))["f"]


SOURCES = {
    "text over lines": 'def f():\n    a = """x\n  y\n\nz"""\n    return a + f"""\n{a}\n""" + "b\\\nc"\n',
    "nested, with text at the margin": 'if True:\n  def f():\n# note\n    return """\nx\n  y"""\n',
    "one line": "def f(a=2): b = 'é'; return a * b\n",
    "tabs and CRLF": "\ufeffdef f():\r\n\tif True:\r\n\t\treturn '''a\r\n\tb'''\r\n",
    "annotations from outside": "import pathlib\ndef f(\n  a: pathlib.Path = 1,\n) -> pathlib.Path:\n  return a\n",
    "postponed annotations": "from __future__ import annotations\ndef f():\n  def g(a: Gone): ...\n  return g(1)\n",
    "a decorated helper first": "def f():\n  @staticmethod\n  def g(): return 1\n  return g.__class__.__name__\n",
    "recursion under a builtin's name": "def list(n=3):\n  return n and n + list(n - 1)\nf = list\n",
    "a class": "def f():\n  class A:\n    n = 1\n    def m(self): return super().__eq__(self)\n  return A().m()\n",
    "a form feed in text": "def f():\n  a = 'x\x0cy'\n  return a\n",
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_the_script_gives_what_the_function_gives(tmp_path, source):
    function = from_file(tmp_path, source)
    assert shipped(function)() == function()


def test_every_name_from_outside_is_listed():
    factor = 2

    def scale(rows=LIMIT):
        return [json.dumps(len(os.sep) * factor) for _ in range(rows)]

    with pytest.raises(InputError, match=r"'scale' is not self-contained: it uses LIMIT, factor, json, os from"):
        FunctionScript.of(scale)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("from math import pow\ndef f():\n  return pow(2, 3)", "uses pow from outside"),
        ("def f():\n  return later()\n", "uses later from outside"),
        ("def f():\n  return __file__\n", "uses __file__ from outside"),
        ("def f():\n  global n\n  n = 1\n", "uses n from outside"),
        ("def g():\n  n = 0\n  def f():\n    nonlocal n\n    n = 1\n  return f\nf = g()", "uses n from outside"),
        ("def f():\n  from airflow.sdk import Variable\n", "'from airflow.sdk import Variable' cannot work"),
        ("def f():\n  from . import helpers\n", "'from . import helpers' cannot work"),
        ("f = lambda: 1", "written with def"),
        ("async def f(): ...", "is async"),
        ("def f():\n  yield 1", "has a yield"),
        ("exec('def f(): ...')", "no source"),
    ],
)
def test_a_function_that_cannot_travel_is_refused(tmp_path, source, reason):
    with pytest.raises(InputError, match=reason):
        FunctionScript.of(from_file(tmp_path, source))


def test_another_decorator_is_not_dropped_in_silence():
    @functools.cache
    def cached(): ...

    with pytest.raises(InputError, match="'cached' has another decorator"):
        FunctionScript.of(cached)


def test_syntax_is_checked_against_the_jobs_python():
    def matches(a):
        match a:
            case _:
                print(a)

    script, options = FunctionScript.of(matches), {"script": "a.py", "role": "r"}
    script.check_for(PySparkEtlJob("a", **options))
    for job in (PythonShellJob("a", **options), RayJob("a", **options)):
        with pytest.raises(InputError, match=r"must run on Python 3\.9.*Pattern matching"):
            script.check_for(job)
    ast.parse(Path(job_module.__file__).read_text(), feature_version=(3, 7))


def test_only_its_own_return_counts():
    def prints():
        def helper():
            return 1

        if helper():
            return None  # noqa: RET501

    def counts():
        for n in range(2):
            return n

    assert (FunctionScript.of(prints).returns, FunctionScript.of(counts).returns) == (False, True)


def test_a_ray_job_finds_the_call_in_its_environment(monkeypatch):
    calls = []
    monkeypatch.setattr(sys, "argv", ["script.py"])
    monkeypatch.setenv("glue_plus_call", '{"args": [1], "kwargs": {"b": 2}}')
    job_module.run(lambda a, b: calls.append((a, b)))
    assert calls == [(1, 2)]


KEYS = st.text() | st.just("__type__") | st.integers() | st.dates() | st.tuples(st.integers())
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.floats(allow_nan=False),
    st.decimals(allow_nan=False),
    st.datetimes(timezones=st.sampled_from([None, UTC])),
    st.timedeltas(),
    st.sets(KEYS),
    KEYS,
)


@given(st.recursive(SCALARS, lambda v: st.lists(v) | st.tuples(v, v) | st.dictionaries(KEYS, v), max_leaves=8))
def test_values_arrive_as_they_left(value):
    assert job_module.loads(json.dumps(job_module.encode(value, "a"))) == value


def test_a_stored_result_opens():
    sample = Path(__file__).parents[2] / "formats" / "function-result-v1.json"
    value = {"rows": 3, "day": date(2026, 1, 31), "by_month": {1: Decimal("2.50")}}
    assert job_module.loads(sample.read_bytes()) == {"version": job_module.VERSION, "value": value}


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_call_opens(version):
    sample = Path(__file__).parents[2] / "formats" / f"function-call-v{version}.json"

    call = job_module.unpack(json.loads(sample.read_text())["--glue_plus_call"])

    assert (call["args"][0].isoformat(), call["result"]) == ("2026-01-31", ["jobs", "assets/results/j/1.json"])
