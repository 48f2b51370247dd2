"""Give the raw flights their types, add airline and airport names, and stage them for flights.clean."""

import sys

from awsglue.context import GlueContext
from awsglue.job import Job
from awsglue.transforms import ApplyMapping
from awsglue.utils import getResolvedOptions
from pyspark.context import SparkContext
from pyspark.sql import functions as F

args = getResolvedOptions(sys.argv, ["JOB_NAME", "bucket", "last_day"])
glue = GlueContext(SparkContext())
job = Job(glue)
job.init(args["JOB_NAME"], args)

raw = glue.create_dynamic_frame.from_catalog(database="flights", table_name="flights")
airlines = glue.create_dynamic_frame.from_catalog(database="flights", table_name="airlines").toDF()
airports = glue.create_dynamic_frame.from_catalog(database="flights", table_name="airports").toDF()

# The files write a missing value as NA, which becomes null when it is cast to a number.
typed = ApplyMapping.apply(
    frame=raw,
    mappings=[
        ("year", "long", "year", "int"),
        ("month", "long", "month", "int"),
        ("day", "long", "day", "int"),
        ("carrier", "string", "carrier", "string"),
        ("tailnum", "string", "tailnum", "string"),
        ("origin", "string", "origin", "string"),
        ("dest", "string", "dest", "string"),
        ("dep_time", "string", "dep_time", "int"),
        ("arr_delay", "string", "arr_delay", "int"),
        ("distance", "long", "distance", "int"),
    ],
).toDF()

flights = (
    typed.withColumn("flight_date", F.make_date("year", "month", "day"))
    .where(F.col("flight_date") <= F.to_date(F.lit(args["last_day"])))
    .withColumn("tailnum", F.when(F.col("tailnum") != "NA", F.col("tailnum")))
    .join(airlines.select("carrier", F.col("name").alias("airline")), "carrier", "left")
    .join(airports.select(F.col("faa").alias("dest"), F.col("name").alias("dest_name")), "dest", "left")
    .drop("year", "day")
)

# A folder of this run's own, which nobody reads until the gate has published it.
flights.write.parquet(f"s3://{args['bucket']}/staging/clean/{args['JOB_RUN_ID']}/")
job.commit()
