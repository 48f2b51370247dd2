"""Names are followed through the language."""

import pytest

from airflow_glue_plus.lineage import extract
from tests.unit.lineage.scripts import follow, summary

ARGUMENTS = {
    "--env": "prod",
    "--day": "2026-03-09",
    "--url": "s3://lake/in/a.csv",
    "--config": '{"tables": ["a", "b"]}',
}
ARGS = "args = getResolvedOptions(sys.argv, ['env', 'day', 'url', 'config', 'absent'])\n"

EXPRESSIONS = [
    ("f'{args[\"env\"]}_x'", "prod_x"),
    ("args['env'] + '_' + str(1 + 2)", "prod_3"),
    ("'%s_%02d' % (args['env'], 7)", "prod_07"),
    ("'%(env)s_x' % args", "prod_x"),
    ("'{}_{n:03d}'.format('a', n=5)", "a_005"),
    ("'{env}_x'.format(**args)", "prod_x"),
    ("'{0[env]}'.format(args)", "prod"),
    ("'_'.join(['a', args.get('env').upper()])", "a_PROD"),
    ("args.get('unlisted', 'fallback')", "fallback"),
    ("args.get('unlisted') or 'other'", "other"),
    ("args['day'].replace('-', '')[:6]", "202603"),
    ("args['url'].split('/')[-1].split('.')[0]", "a"),
    ("os.path.splitext(os.path.basename(args['url']))[0]", "a"),
    ("urlparse(args['url']).netloc", "lake"),
    ("(datetime.strptime(args['day'], '%Y-%m-%d') - timedelta(days=9)).strftime('d%m%d')", "d0228"),
    ("json.loads(args['config'])['tables'][1]", "b"),
    ("{'prod': 'p', 'dev': 'd'}[args['env']]", "p"),
    ("{**{'t': 'a'}, 't': 'b'}['t']", "b"),
    ("'p' if args['env'] in ('prod', 'live') else 'd'", "p"),
    ("'given' if '--day' in sys.argv else 'not'", "given"),
    ("[t for t in ('a', 'bb') if len(t) > 1][0]", "bb"),
    ("(lambda a, b='y': a + b)('x')", "xy"),
    ("re.sub(r'\\W+', '_', 'a - b')", "a_b"),
    ("Template('${env}_t').substitute(args)", "prod_t"),
    ("next(t for t in ['a', 'b'] if t != 'a')", "b"),
    ("sorted({'b': 1, 'a': 2})[0]", "a"),
    ("f'x/{args[\"absent\"]}/name'.split('/')[-1]", "name"),
]
IMPORTS = "import re; from urllib.parse import urlparse; from datetime import *; from string import Template\n"


@pytest.mark.parametrize(("expression", "table"), EXPRESSIONS)
def test_an_expression_gives_its_name(expression, table):
    lineage = follow(f"{IMPORTS}{ARGS}spark.table('db.' + ({expression}))", ARGUMENTS)
    assert summary(lineage) == f"glue:db.{table} ->"


PROGRAMS = {
    "reassigned": ("t = 'a'\nt = 'b'\nread(t)", "b"),
    "returned": ("def name(x, *, suffix='_s'):\n    return x + suffix\nread(name('a'))", "a_s"),
    "never called": ("def dead():\n    read('no')\nread('a')", "a"),
    "main guard": ("def main():\n    read('a')\nif __name__ == '__main__':\n    main()", "a"),
    "loop": ("for i, t in enumerate(['a', 'b']):\n    read(f'{t}{i}')", "a0 b1"),
    "loop over items": (
        "for k, v in {'a': 'x', 'b': 'y'}.items():\n    if k == 'a':\n        continue\n    read(v)",
        "y",
    ),
    "break": ("for t in 'a', 'b':\n    read(t)\n    break", "a"),
    "while": ("i = 0\nwhile i < 2:\n    read(f't{i}')\n    i += 1", "t0 t1"),
    "appended": ("ts = []\nts.append('a')\nts += ['b']\nfor t in ts:\n    read(t)", "a b"),
    "decided branch": ("if args['env'] == 'dev':\n    read('a')\nelse:\n    read('b')", "b"),
    "undecided branch": ("t = 'a'\nif chance():\n    t = 'b'\nread(t)", "a b"),
    "values of one branch stay together": (
        "if chance():\n    x, y = 'a', '1'\nelse:\n    x, y = 'b', '2'\nread(x + y)",
        "a1 b2",
    ),
    "a test on a choice narrows it": ("t = 'a' if chance() else 'b'\nif t == 'a':\n    read(t + '1')", "a1"),
    "none is no name": ("t = None\nif chance():\n    t = 'a'\nif t:\n    read(f'{t}')", "a"),
    "early return": ("def f():\n    if chance():\n        return 'a'\n    return 'b'\nread(f())", "a b"),
    "exit": ("read('a')\nif args['env'] == 'prod':\n    sys.exit(0)\nread('b')", "a"),
    "failed check hides nothing": ("if not args.get('other'):\n    raise ValueError\nread('a')", "a"),
    "list filled in a branch": ("bad = []\nif chance():\n    bad.append(1)\nif bad:\n    sys.exit(1)\nread('a')", "a"),
    "handler": ("try:\n    read('a')\nexcept Exception:\n    read('b')\nfinally:\n    read('c')", "a b c"),
    "handler that cannot run": (
        "try:\n    t = getResolvedOptions(sys.argv, ['env'])['env']\nexcept Exception:\n    t = 'local'\nread(t)",
        "prod",
    ),
    "match": ("match args['env']:\n    case 'dev':\n        read('a')\n    case 'prod' | 'x':\n        read('b')", "b"),
    "global": ("def init():\n    global t\n    t = 'a'\ninit()\nread(t)", "a"),
    "closure": ("def make(p):\n    return lambda t: read(p + t)\nmake('a')('b')", "ab"),
    "generator": ("def names():\n    yield 'a'\n    yield from ['b']\nfor t in names():\n    read(t)", "a b"),
    "recursion that ends": ("def f(ts):\n    if ts:\n        read(ts[0])\n        f(ts[1:])\nf(['a', 'b'])", "a b"),
    "decorator": (
        "def retry(f):\n    def inner(*a, **k):\n        return f(*a, **k)\n    return inner\n"
        "@retry\ndef load(t):\n    read(t)\nload(t='a')",
        "a",
    ),
    "class": (
        "class Base:\n    prefix = 'p'\n    def __init__(self, t):\n        self.t = t\n"
        "    def run(self):\n        read(self.name)\n"
        "class Job(Base):\n    def __init__(self):\n        super().__init__('a')\n"
        "    @property\n    def name(self):\n        return self.prefix + self.t\nJob().run()",
        "pa",
    ),
    "dataclass and enum": (
        "from dataclasses import dataclass\nfrom enum import Enum\nclass Zone(Enum):\n    RAW = 'r'\n"
        "@dataclass\nclass C:\n    t: str\n    zone: Zone = Zone.RAW\nc = C('a')\nread(c.zone.value + c.t)",
        "ra",
    ),
    "thread pool": (
        "from concurrent.futures import ThreadPoolExecutor\nwith ThreadPoolExecutor() as pool:\n"
        "    pool.submit(read, 'a')\n    pool.map(read, ['b'])",
        "a b",
    ),
    "partial": ("import functools\nfunctools.partial(read, t='a')()", "a"),
    "argparse": (
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('--env')\n"
        "p.add_argument('--the-zone', default='z')\na, _ = p.parse_known_args()\nread(a.env + a.the_zone)",
        "prodz",
    ),
}


@pytest.mark.parametrize(("program", "tables"), PROGRAMS.values(), ids=PROGRAMS)
def test_a_program_gives_its_names(program, tables):
    lineage = follow(f"{ARGS}def read(t):\n    spark.table('db.' + t)\n{program}", ARGUMENTS)
    assert summary(lineage) == " ".join(f"glue:db.{table}" for table in tables.split()) + " ->"


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("args['absent']", "the argument --absent, which was not given"),
        ("datetime.now().strftime('%Y')", "the clock"),
        ("os.environ['T']", "environment variable"),
        ("nowhere", "the name nowhere, which is not defined"),
        ("json.loads(boto3.client('secretsmanager').get_secret_value(SecretId='s')['SecretString'])['t']", "a secret"),
        ("{'a': 'x'}[args['absent']]", "--absent"),
        ("f'{args[\"absent\"]}/b/c'.split('/')[1]", "--absent"),
        ("args['absent'].lower()[:3]", "--absent"),
    ],
)
def test_an_unknown_name_is_unresolved_with_line_reason_and_prefix(expression, reason):
    script = f"from datetime import datetime; {ARGS}spark.range(1).write.csv('s3://lake/out/' + {expression})"
    lineage = follow(script, ARGUMENTS)
    (gap,) = lineage.unresolved
    assert (lineage.outputs, gap.line, gap.direction, gap.platform, gap.prefix) == ((), 3, "output", "s3", "lake/out/")
    assert reason in gap.reason


def test_the_counter_of_an_unknown_loop_is_not_taken_for_its_first_value():
    assert summary(follow("n = 0\nfor x in things():\n    spark.read.csv(f's3://b/{n}')\n    n += 1")) == "? ->"


def test_extra_modules_are_followed_and_lines_are_the_main_script_s():
    modules = {
        "lib/__init__.py": "from .io import load",
        "lib/io.py": "from . import settings\n\n\ndef load(spark, t):\n    return spark.table(f'{settings.DB}.{t}')",
        "lib/settings.py": b"\xef\xbb\xbfDB = 'raw'\r\n",
    }
    lineage = follow("import lib\nlib.load(spark, 'a')", modules=modules)
    assert (summary(lineage), lineage.inputs[0].lines) == ("glue:raw.a ->", (3,))


def test_a_frame_given_to_a_missing_module_is_reported():
    (gap,) = follow("import helpers\nhelpers.save(spark.table('a.b'), 'x')").unresolved
    assert (gap.line, gap.reason) == (3, "helpers.save may read or write, and its source is not at hand")


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("staging/orders/{run}/", ["lake/staging/orders"]),
        ("staging/run={run}", ["lake/staging"]),
        ("{run}/", []),
        ("staging/{run}/orders/", []),
        ("staging/{run}-{args['day']}/", []),
    ],
)
def test_a_last_folder_for_each_run_is_the_folder_above_it(path, names):
    lineage = extract(
        "import sys\nfrom awsglue.utils import getResolvedOptions\n"
        "args = getResolvedOptions(sys.argv, ['day'])\nrun = args['JOB_RUN_ID']\n"
        f'spark.range(1).write.parquet(f"s3://lake/{path}")'
    )
    assert ([each.name for each in lineage.outputs], lineage.complete) == (names, bool(names))


@pytest.mark.parametrize(
    "url",
    [
        "s3://b/k.csv?versionId=3",
        "https://b.s3.amazonaws.com/k.csv?X-Amz-Signature=a1",
        "https://s3.eu-west-1.amazonaws.com/b/k.csv",
    ],
)
def test_an_object_is_named_without_its_url_s_parameters(url):
    assert summary(follow(f"pd.read_csv({url!r})")) == "s3://b/k.csv ->"
