"""Count a table's rows with Spark SQL, and list its database through the Iceberg catalog."""

from awsglue.context import GlueContext
from pyspark.context import SparkContext

spark = GlueContext(SparkContext.getOrCreate()).spark_session
print("rows:", spark.sql("SELECT count(*) FROM glue_plus_smoke.rows").first()[0])
spark.sql("SHOW TABLES IN glue_catalog.glue_plus_smoke").collect()
print("glue_catalog answered")
