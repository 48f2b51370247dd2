"""In Scala, a library's call is named or reported, unless the library touches no data."""

import pytest

from airflow_glue_plus.lineage import Idiom, extract
from tests.unit.lineage.scala_scripts import follow_scala
from tests.unit.lineage.scripts import summary

V1 = (
    "import com.amazonaws.services.s3.AmazonS3ClientBuilder\nimport com.amazonaws.services.s3.model._\n---\n"
    'val s3 = AmazonS3ClientBuilder.standard().withRegion("r").build()\n'
)
V2 = (
    "import software.amazon.awssdk.services.s3.S3Client\nimport software.amazon.awssdk.services.s3.model._\n"
    "import software.amazon.awssdk.core.sync.RequestBody\n---\nval s3 = S3Client.builder.region(null).build\n"
)
HADOOP = 'import org.apache.hadoop.fs._\n---\nval fs = new Path("s3://b").getFileSystem(null)\n'
STREAMER = """import org.apache.hudi.utilities.streamer.HoodieStreamer\n---
HoodieStreamer.main(Array("--target-base-path", "s3://b/o", "--enable-sync",
  "--hoodie-conf", "hoodie.streamer.source.dfs.root=s3://b/i", "--hoodie-conf", "hoodie.datasource.hive_sync.table=t",
  "--hoodie-conf", "hoodie.datasource.hive_sync.database=d"))"""
CASES = [
    # AWS's SDK
    (V1 + 's3.putObject("b", "o", s3.getObjectAsString("b", "i"))', "s3://b/i -> s3://b/o"),
    (V1 + 's3.putObject(new PutObjectRequest("b", "o", file).withMetadata(new ObjectMetadata))', "-> s3://b/o"),
    (V1 + 's3.copyObject("a", "i", "b", "o")', "s3://a/i -> s3://b/o"),
    (
        V1 + 'val r = new ListObjectsV2Request; r.setBucketName("b"); r.withPrefix("in/")\n'
        's3.listObjectsV2(r).getObjectSummaries.asScala.foreach(o => s3.getObject("b", o.getKey))',
        "s3://b/in ->",
    ),
    (V1 + 'if (s3.doesObjectExist("b", "k")) s3.deleteObject("b", "k"); s3.shutdown()', "->"),
    (V1 + "s3.uploadPart(new UploadPartRequest)", "? ->"),
    (V1 + 's3.putObject("b", args("other"), "")', "-> ?"),
    (
        V2 + 's3.putObject(PutObjectRequest.builder().bucket("b").key("o").build(), RequestBody.fromString(""))',
        "-> s3://b/o",
    ),
    (V2 + 's3.getObjectAsBytes(r => r.bucket("b").key("i"))', "s3://b/i ->"),
    (
        V2 + 's3.copyObject(CopyObjectRequest.builder.sourceBucket("a").sourceKey("i")'
        '.destinationBucket("b").destinationKey("o").build)',
        "s3://a/i -> s3://b/o",
    ),
    (
        "import com.amazonaws.services.dynamodbv2._\nimport com.amazonaws.services.dynamodbv2.document._\n---\n"
        'val client = AmazonDynamoDBClientBuilder.defaultClient; client.scan(new ScanRequest().withTableName("i"))\n'
        'new DynamoDB(client).getTable("j").getIndex("x").query(new QuerySpec)\n'
        'df.foreachPartition(_.foreach(row => new DynamoDB(client).getTable("o").putItem(new Item)))',
        "dynamodb:i dynamodb:j -> dynamodb:o",
    ),
    (
        "import software.amazon.awssdk.services.athena._\nimport software.amazon.awssdk.services.athena.model._\n---\n"
        'AthenaClient.create.startQueryExecution(StartQueryExecutionRequest.builder.queryString("select * from t")'
        '.queryExecutionContext(QueryExecutionContext.builder.database("d").build).build)',
        "glue:d.t ->",
    ),
    (
        'com.amazonaws.services.kinesis.AmazonKinesisClientBuilder.defaultClient.putRecord("s", null, "k")',
        "-> kinesis:s",
    ),
    ('com.amazonaws.services.sns.AmazonSNSClientBuilder.defaultClient.publish("arn", "done")', "->"),
    ("software.amazon.awssdk.services.lambda.LambdaClient.create().invoke(null)", "? ->"),
    # Unknown code
    ("import com.acme.Runner\n---\nnew Runner().run()", "? ->"),
    ("import com.acme.Tables\n---\ndf.join(Tables.orders)", "? ->"),
    ("import com.acme.Jobs.run\n---\nrun", "? ->"),
    ("com.acme.Loader.main(sysArgs)", "? ->"),
    ("import com.acme.syntax._\n---\ndf.publish()", "? ->"),
    ("import com.acme.Base\nclass Job2 extends Base\n---\nnew Job2", "? ->"),
    ("import com.acme.{Path, Unused}\n---\nprintln(Unused.VERSION)", "->"),
    ("publish(df); Loader.run()", "? ? ->"),
    ("import collection.JavaConverters._\n---\nSeq(1).asJava", "->"),
    ('import scala.sys.process._\n---\n"aws s3 sync a b".!', "? ->"),
    ('import sys.process._\n---\nProcess(Seq("spark-submit")).run()', "? ->"),
    ('Class.forName("a.B").getMethod("run").invoke(null)', "? ->"),
    (
        'import org.slf4j.LoggerFactory\n---\nLoggerFactory.getLogger("a").info(java.util.UUID.randomUUID.toString)',
        "->",
    ),
    (STREAMER, "s3://b/i ? -> glue:d.t s3://b/o"),
    # Spark, Hadoop and connectors
    ('spark.read.csv("s3://b/x", "s3://b/y")', "s3://b/x s3://b/y ->"),
    ('spark.read.option("path", "s3://b/x").load.select(to_json(struct($"a"))).as[String].show', "s3://b/x ->"),
    ('spark.read.jdbc("jdbc:mysql://h/d", "t", "id", 0, 9, 2, new java.util.Properties)', "mysql:d.t ->"),
    (
        'val p = new java.util.Properties(); p.put("driver", "org.postgresql.Driver")\n'
        'df.write.jdbc(args("other"), "t", p)',
        "-> postgres:public.t",
    ),
    (
        'val c = java.sql.DriverManager.getConnection("jdbc:mysql://h/d", "u", "p")\n'
        'c.createStatement.execute("truncate table t"); c.prepareCall("{call p()}").execute()',
        "? -> mysql:d.t",
    ),
    ('import spark._; sql("select * from d.a"); table("d.b")', "glue:d.a glue:d.b ->"),
    ('import org.apache.spark.ml._; PipelineModel.load(args("other"))', "? ->"),
    ('def f(implicit s: SparkSession) = s.table("d.a"); f', "glue:d.a ->"),
    ('Seq((1, "a")).toDF("n", "t").write.insertInto("d.o")', "-> glue:d.o"),
    ('df.collect.foreach(row => spark.table(row.getAs[String]("t")))', "? ->"),
    (
        'io.delta.tables.DeltaTable.forPath("s3://b/o").as("t").merge(read("a"), "c").whenMatched.updateAll.execute',
        "glue:d.a -> s3://b/o",
    ),
    (
        "import org.apache.hudi.DataSourceWriteOptions._\n---\n"
        'df.write.format("hudi").option(HIVE_SYNC_ENABLED.key, "true").option(HIVE_DATABASE_OPT_KEY, "d")'
        '.option(HIVE_TABLE.key(), "t").option(RECORDKEY_FIELD.key, "id").save("s3://b/o")',
        "-> glue:d.t s3://b/o",
    ),
    ('df.write.format("hudi").option(args("other"), "t").save("s3://b/o")', "-> s3://b/o ?"),
    (HADOOP + 'fs.rename(new Path("s3://b/i"), new Path("s3://b", "o")); fs.exists(null)', "s3://b/i -> s3://b/o"),
    (HADOOP + 'fs.copyFromLocalFile(new Path("/tmp/a"), new Path("s3://b/o"))', "? ->"),
    (
        "import org.apache.hadoop.mapred.JobConf\n---\n"
        'val c = new JobConf(null); c.set("dynamodb.input.tableName", "i"); c.set("dynamodb.output.tableName", "o")\n'
        "spark.sparkContext.hadoopRDD(c, classOf[A]).map(_._2).saveAsHadoopDataset(c)",
        "dynamodb:i -> dynamodb:o",
    ),
    ("spark.sparkContext.newAPIHadoopRDD(null); df.rdd.saveAsNewAPIHadoopDataset(null)", "? ? ->"),
    ('spark.read.cassandraFormat("t", "k").load().rdd.saveToCassandra("k", "o")', "cassandra:k.t -> cassandra:k.o"),
    (
        "import com.datastax.spark.connector.cql._\n---\nval s = CassandraConnector(null).openSession\n"
        's.execute("select * from system.local"); s.execute("delete from k.t where a = 1")',
        "-> cassandra:k.t",
    ),
    (
        'df.writeStream.foreach(new ForeachWriter[Row] { def process(r: Row) = spark.table("d.a") }).start',
        "glue:d.a ->",
    ),
    ('df.withColumn("a", udf((t: String) => spark.table(t)).apply($"t"))', "? ->"),
]


@pytest.mark.parametrize(("script", "expected"), CASES)
def test_call(script, expected):
    assert summary(follow_scala(script)) == expected


@pytest.mark.parametrize("call", ["Loader.run()", "runAll()"])
def test_what_the_script_s_package_has_in_a_jar_is_reported(call):
    assert summary(extract(f"package com.acme\nobject A extends App {{ {call} }}", "scala")) == "? ->"


def test_a_program_whose_main_is_in_a_jar_is_reported_and_its_methods_are_followed():
    script = 'import com.acme.Base\nobject A extends Base { def run(spark: SparkSession) = spark.read.table("d.a") }'
    assert summary(extract(script, "scala")) == "glue:d.a ? ->"


def test_a_user_s_idioms_name_or_vouch_for_a_jar():
    script = 'import com.acme.{Lake, Metrics}\n---\nLake.save(read("a"), "s3://b/o"); Metrics.count("runs")'
    idioms = [Idiom("Lake.save", "write", "frame path", "s3"), Idiom("com.acme.Metrics", "ignore")]
    assert summary(follow_scala(script, idioms=idioms)) == "glue:d.a -> s3://b/o"


def test_the_sdk_s_deletes_and_flows_are_kept():
    script = V1 + 's3.putObject("b", "o", read("a").collect.mkString); s3.deleteObject("b", "old")'
    lineage = follow_scala(script)
    assert [str(flow.input) for flow in lineage.flows] == ["glue:d.a"]
    assert ("s3://b/old", "delete") in [(str(use.dataset), use.verb) for use in lineage.uses.data]


@pytest.mark.parametrize(
    "text",
    [
        's3.getObjectAsString("b", "q.sql")',
        'scala.io.Source.fromInputStream(s3.getObject("b", "q.sql").getObjectContent).mkString',
        'scala.io.Source.fromFile("q.sql").getLines.mkString("\\n")',
    ],
)
def test_sql_is_taken_from_a_file(text):
    files = dict.fromkeys(("s3://b/q.sql", "q.sql"), "insert into d.o\nselect * from d.a")
    lineage = follow_scala(V1 + f"spark.sql({text})", files=files)
    assert ([str(table) for table in lineage.outputs], lineage.complete) == (["glue:d.o"], True)
