import pytest

from airflow_glue_plus.local.runtime.python_version import check

VERSIONS = [(3, 7), (3, 9), (3, 10), (3, 11)]
# Each source, and the first of those versions in which CPython compiles it.
SOURCES = {
    "print(f'{a!r:>{width}} {b[\"k\"]} {c == 1}\\n', f'''{d['k']}''')": (3, 7),
    "def f(a):\n    return (*a, 1)\nfor x in (*a, *b): a[(*b, 1)]\n@a.b(c)\nclass C: pass": (3, 7),
    "if (n := 1): pass": (3, 9),
    "def f(a, /): pass": (3, 9),
    "f'{a=}'": (3, 9),
    "def f(a):\n    return (1), *a": (3, 9),
    "for x in *a, *b: pass": (3, 9),
    "@handlers[0]\ndef f(): pass": (3, 9),
    "match a:\n    case 1: pass": (3, 10),
    "try: pass\nexcept* OSError: pass": (3, 11),
    "a[*b]": (3, 11),
    "def f(*args: *Ts): pass": (3, 11),
    'f"{row["id"]}"': None,
    "f'{\"\\n\".join(a)}'": None,
    "f'{a +\n b}'": None,
    "type Row = dict": None,
    "def f[T](a: T): pass": None,
}


def parses(source, version):
    try:
        check(source, "job.py", version)
    except SyntaxError as error:
        assert f"this job has Python 3.{version[1]} (job.py, line " in str(error)
        return False
    return True


@pytest.mark.parametrize(("source", "first"), SOURCES.items())
def test_a_source_parses_from_its_first_version_on(source, first):
    expected = [version for version in VERSIONS if first and version >= first]
    assert [version for version in VERSIONS if parses(source, version)] == expected
