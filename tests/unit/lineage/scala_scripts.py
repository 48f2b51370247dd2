"""A short way to state a Scala job."""

from airflow_glue_plus.lineage import extract

JOB = """
import com.amazonaws.services.glue.GlueContext
import com.amazonaws.services.glue.util.{{GlueArgParser, JsonOptions}}
import org.apache.spark.sql.functions._
import scala.util.{{Failure, Success, Try}}
{top}
object GlueApp {{
  val glue = new GlueContext(new SparkContext())
  val spark = glue.getSparkSession
  def read(name: String) = spark.table(s"d.$name")
  def main(sysArgs: Array[String]): Unit = {{
    val args = GlueArgParser.getResolvedOptions(sysArgs, Seq("env", "day", "other").toArray)
    val df = spark.range(1).toDF
    val unknown = df.count > 0
    {body}
  }}
}}
"""


def follow_scala(script, **options):
    """What stands before a line of ``---`` goes above the job's object, and the rest into its ``main``."""
    top, _, body = script.rpartition("\n---\n")
    return extract(JOB.format(top=top, body=body), "scala", {"--env": "prod", "--day": "2026-01-31"}, **options)
