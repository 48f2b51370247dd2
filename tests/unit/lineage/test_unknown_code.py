"""A script is complete only if no call that it makes can touch a dataset that is not listed."""

import pytest

from airflow_glue_plus.lineage import Idiom
from tests.unit.lineage.scripts import follow, summary

READ = "df = spark.table('d.a')\n"
REPORTED = {
    "from acme.jobs import Runner\nr = Runner('orders')\nr.load()\nr.save()": "acme.jobs.Runner may read or write",
    "import acme.jobs as j\nj.main()": "acme.jobs.main may",
    "import acme\nacme.execute()": "acme.execute may",
    "from acme import *\nfrom pyspark.sql.functions import *\nmain()": "acme may",
    "import acme\nclass Job(acme.Base):\n    table = 't'\nJob().run()": "acme.Base may",
    "import acme\n@acme.entry\ndef main(): pass": "acme.entry may",
    "import acme\ndf.transform(acme.enrich)": "acme.enrich may",
    "import acme\ndf.select(F.udf(acme.clean)('x'))": "acme.clean may",
    "import acme\ndf.mapInPandas(acme.clean, 'x int')": "acme.clean may",
    "boto3.resource('s3').meta.client.upload_part(Bucket='b')": "upload_part of s3",
    "boto3.client('dynamodb').execute_statement(Statement=text)": "execute_statement of dynamodb",
    "df.pandas_api().to_table('d.o')": "to_table may",
    "spark.sql(\"call c.system.add_files('d.o', 'd.a')\")": "rows or files into another",
    "import my_step\nDynamicFrame.fromDF(df, glue, 'n').my_step()": "my_step may",
    "import importlib\nimportlib.import_module('acme.' + step).run()": "the module that is imported depends on",
    "import importlib\nimportlib.import_module('acme.a').run()": "acme.a.run may",
    "class A:\n    def go(self): pass\ngetattr(A(), step)()": "the function that is called depends on",
    "def go(): pass\nglobals()[step]()": "the function that is called depends on",
    "exec(s3.head_object())": "exec runs code",
    "import subprocess\nsubprocess.run(['spark-submit', '--password', 'hunter2', 'a.jar'])": "starts a program",
    "from subprocess import check_call\ncheck_call(command)": "starts a program",
    "os.system('pip install x && aws s3 sync a b')": "starts a program",
    "spark._jvm.org.apache.hudi.utilities.streamer.HoodieStreamer.main(argv)": "HoodieStreamer.main may",
    "spark.sparkContext._gateway.jvm.com.acme.Loader().run()": "com.acme.Loader may",
    "spark._jvm.org.apache.hadoop.fs.FileSystem.get(conf).rename(a, b)": "rename may",
    "spark._jvm.java.lang.Runtime.getRuntime().exec(line)": "exec may",
    "s3.upload_part(Bucket='b', Key='k')": "upload_part of s3",
    "boto3.Session().client('emr').add_job_flow_steps(Steps=steps)": "add_job_flow_steps of emr",
    "boto3.client('dynamodb').transact_write_items(TransactItems=items)": "transact_write_items of dynamodb",
    "wr.timestream.write(df, 'd', 't')": "write may",
    "from pyspark.ml import Pipeline\nPipeline().fit(df).write().overwrite().save(path)": "depends on",
    "df.rdd.saveAsPickleFile(path)": "saveAsPickleFile may",
    "import numpy\nnumpy.load('s3://b/k')": "load may",
    "import ftplib\nftplib.FTP(host)": "ftplib.FTP may",
    "import smart_open\nsmart_open.open(path, 'w')": "the path depends on",
    "spark.read.parquet('hdfs://emr:8020/orders')": "the path is in hdfs",
}
QUIET = [
    "from glue_plus import report\nreport(rows=df.count(), path='s3://b/k')",
    "import glue_plus\nglue_plus.report(rows=1)",
    "import acme\nfrom acme.log import get_logger\nget_logger().info('s3://b/k')",
    "import numpy as np, pytz, yaml, requests\nfrom dateutil.parser import parse\n"
    "np.zeros(3).sum(); pytz.timezone('UTC'); parse(day).date(); requests.post(url, json={'path': 's3://b/k'}).json()",
    "import subprocess\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install', name]); os.system('ls -l /tmp')",
    "boto3.client('sns').publish(Message='s3://b/k'); boto3.client('ssm').get_parameter(Name='n')['Value'].strip()",
    "s3.head_object(Bucket='b', Key='k').get('ETag').strip(); s3.put_object_tagging(); s3.get_waiter('x').wait()",
    "j = spark._jvm\nj.org.apache.log4j.LogManager.getLogger('a').trace('x'); j.java.util.UUID.randomUUID()",
    "spark._jvm.org.apache.hadoop.fs.Path('s3://b/k').getFileSystem(conf).exists(path)",
    "import gs_derived, dataclasses, enum\n@dataclasses.dataclass\nclass A(Exception): pass\nA()",
    "getattr(df.first(), name).strip(); spark.read.parquet('hdfs:///tmp/own')",
]


@pytest.mark.parametrize(("script", "reason"), REPORTED.items())
def test_a_call_that_may_touch_a_dataset_is_reported_once(script, reason):
    lineage = follow(READ + script)
    (gap,) = lineage.unresolved
    assert reason in gap.reason
    assert "hunter2" not in lineage.to_json()


@pytest.mark.parametrize("script", QUIET)
def test_a_call_that_touches_no_dataset_is_not_reported(script):
    assert summary(follow(READ + script)) == "glue:d.a ->"


def test_a_script_that_only_imports_a_module_may_do_its_work_there():
    assert [str(gap) for gap in follow("import acme.job").unresolved] == [
        "line 2: acme.job may read or write, and its source is not at hand"
    ]
    assert summary(follow("import acme.job", modules={"acme/job.py": "spark.table('d.a')"})) == "glue:d.a ->"


def test_idioms_vouch_only_for_what_they_name():
    idioms = [Idiom("acme.metrics", "ignore"), Idiom("acme.Store", "open", "db=database", "glue")]
    idioms.append(Idiom("Store.load", "read", "name=table"))
    script = "import acme\nacme.metrics.Timer().stop()\nstore = acme.Store('d')\nstore.load('a')\n"
    assert summary(follow(script, idioms=idioms)) == "glue:d.a ->"
    assert [gap.line for gap in follow(script + "store.flush()", idioms=idioms).unresolved] == [6]


def test_each_handler_of_a_table_is_followed():
    script = "def a(): spark.table('d.a')\ndef b(): spark.table('d.b')\n{'a': a, 'b': b}[mode]()"
    assert summary(follow(script)) == "glue:d.a glue:d.b ->"


@pytest.mark.parametrize(
    "use",
    [
        "df.select(F.udf(put, 'string')('x'))",
        "spark.udf.register('put', put)",
        "df.toPandas()['x'].apply(put)",
        "df.groupBy('x').applyInPandas(put, schema)",
        "import atexit; atexit.register(put)",
        "import threading\nclass T(threading.Thread):\n def run(self): put(1)\nT().start()",
        "class Buffer:\n def __exit__(self, *error): put(1)\nwith Buffer(): pass",
        "raise SystemExit(put(1))",
        "assert put(1) is None",
        "is_first = True\nfor item in df.collect():\n if not is_first: put(1)\n is_first = False",
    ],
)
def test_a_function_that_is_called_in_a_roundabout_way_is_followed(use):
    script = f"{READ}def put(value): s3.put_object(Bucket='b', Key='k', Body=value)\n{use}"
    assert summary(follow(script)) == "glue:d.a -> s3://b/k"


LOOK_UP = "boto3.client('glue').get_table(DatabaseName='d', Name='o')"
WRITE = "spark.range(7).write.saveAsTable('d.o')"


@pytest.mark.parametrize(
    "script",
    [
        f"def has():\n try:\n  {LOOK_UP}\n  return True\n except Exception:\n  return False\nif not has(): {WRITE}",
        f"found = False\ntry:\n {LOOK_UP}\n found = True\nexcept Exception:\n pass\nif not found: {WRITE}",
        f"found = []\ntry:\n {LOOK_UP}\n found.append('o')\nexcept Exception:\n pass\nif 'o' not in found: {WRITE}",
        f"import contextlib\nok = 0\nwith contextlib.suppress(Exception):\n {LOOK_UP}\n ok = 1\nif not ok: {WRITE}",
        f"try:\n DeltaTable.forName(spark, 'd.o')\nexcept Exception:\n {WRITE}",
        f"reply = s3.head_bucket()\ntry:\n reply['Contents']\nexcept KeyError:\n {WRITE}",
    ],
)
def test_a_write_that_follows_a_failed_look_up_is_found(script):
    assert summary(follow(script)) == "-> glue:d.o"


def test_a_handler_does_not_see_what_was_replaced_before_anything_could_fail():
    script = "t = 'old'\ntry:\n t = 'a'\n s3.head_bucket()\n t = 'b'\nexcept Exception:\n spark.table(f'd.{t}')"
    assert summary(follow(script)) == "glue:d.a ->"


WALK = """
def flatten(value, prefix=''):
    out = {}
    for key, item in value.items():
        if isinstance(item, dict):
            out.update(flatten(item, prefix + key))
        else:
            out[prefix + key] = item
    return out
flatten(s3.head_bucket())
"""


def test_a_recursive_walk_warns_only_if_a_deeper_level_may_touch_data():
    assert follow(WALK).complete
    deeper = "def f(n):\n if n == 5: spark.table('d.a')\n if more(): f(n + 1)\nf(0)"
    assert summary(follow(deeper)) == "-> !"


def test_a_walk_down_a_known_tree_goes_to_its_end():
    script = """
    names = []
    def collect(node):
        names.append(node['table'])
        for child in node['children']:
            if wanted(child):
                collect(child)
    def node(table, *children): return {'table': table, 'children': list(children)}
    collect(node('a', node('b', node('c', node('e')))))
    for name in names: spark.table('d.' + name)
    """
    assert summary(follow(script)) == "glue:d.a glue:d.b glue:d.c glue:d.e ->"


@pytest.mark.parametrize(
    "script",
    [
        "import acme, atexit; atexit.register(acme.flush)",
        "import acme\nwith acme.session: pass",
        "spark.sql(\"CREATE TEMPORARY VIEW v USING jdbc OPTIONS (url 'jdbc:mysql://h/d', dbtable 't')\")",
    ],
)
def test_work_without_a_plain_call_is_reported(script):
    assert summary(follow(f"spark.table('d.a')\n{script}")) == "glue:d.a ? ->"
