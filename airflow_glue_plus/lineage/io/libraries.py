"""What is known of other people's code: which libraries touch no dataset, and which of their calls still may.

The names are Python's modules and the JVM's packages alike. A name covers all that lies below it.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence

from airflow_glue_plus.lineage.values.kinds import words

#: They compute, format, log or notify. A web API, a mail and a local file are not datasets.
_TOUCH_NO_DATA = words(
    "glue_plus numpy scipy sklearn statsmodels xgboost lightgbm catboost prophet joblib numba sympy networkx nltk "
    "spacy textblob matplotlib seaborn plotly PIL shapely pyproj h3 geopy openpyxl xlrd xlsxwriter fastavro avro "
    "dateutil pytz tzlocal pendulum arrow isodate dateparser holidays croniter babel pycountry phonenumbers faker "
    "yaml ruamel toml tomli simplejson ujson orjson jsonschema jmespath jsonpath_ng xmltodict lxml bs4 defusedxml "
    "chardet charset_normalizer unidecode slugify regex rapidfuzz fuzzywuzzy jellyfish Levenshtein sqlparse sqlglot "
    "jinja2 tabulate prettytable tqdm rich colorama termcolor humanize pydantic pydantic_settings attr attrs "
    "marshmallow cerberus dacite typing_extensions six toolz more_itertools cachetools packaging pkg_resources "
    "setuptools pip click docopt dotenv psutil tenacity backoff retry retrying loguru structlog pythonjsonlogger "
    "watchtower aws_lambda_powertools aws_xray_sdk sentry_sdk datadog ddtrace statsd opentelemetry slack slack_sdk "
    "pymsteams requests requests_aws4auth urllib3 httpx aiohttp certifi cryptography Crypto Cryptodome jwt bcrypt "
    "findspark IPython "
    "java javax.crypto scala org.slf4j org.apache.log4j org.apache.logging org.apache.commons org.joda org.json "
    "org.json4s com.fasterxml com.google.gson com.google.common com.typesafe io.circe play.api.libs.json "
    "com.amazonaws.ClientConfiguration com.amazonaws.client com.amazonaws.retry com.amazonaws.util "
    "com.amazonaws.AmazonServiceException com.amazonaws.AmazonClientException com.amazonaws.SdkClientException "
    "software.amazon.awssdk.auth software.amazon.awssdk.core software.amazon.awssdk.regions "
    "software.amazon.awssdk.http software.amazon.awssdk.utils spray.json net.liftweb.json scopt cats "
    # What scripts reach without its package, through py4j's java_import.
    "Class System String Properties DriverManager"
)
#: They read and write through the idioms, and through the calls in ``_NOT_FOLLOWED``.
_FOLLOWED = words(
    "pyspark py4j awsglue awsgluedq awsglueml awsgluedi pydeequ great_expectations delta boto3 botocore awswrangler "
    "pandas geopandas polars pyarrow pyiceberg ray s3fs fsspec smart_open sqlalchemy "
    "psycopg2 psycopg pg8000 pgdb pg pymysql MySQLdb mariadb "
    "mysql.connector pymssql oracledb cx_Oracle redshift_connector snowflake.connector snowflake.sqlalchemy "
    "teradatasql duckdb pyathena pyodbc jaydebeapi kafka confluent_kafka pymongo bson cassandra com.datastax "
    "org.apache.spark org.apache.hadoop.fs org.apache.hadoop.conf org.apache.hadoop.io io.delta "
    "com.amazon.deequ org.apache.hadoop.dynamodb org.apache.hadoop.mapred.JobConf org.elasticsearch.spark.sql "
    "org.apache.hudi.DataSourceWriteOptions org.apache.hudi.DataSourceReadOptions org.apache.hudi.config "
    "org.apache.hudi.QuickstartUtils org.apache.hudi.keygen org.apache.hudi.common.model "
    "com.amazonaws.services.glue com.amazonaws.auth com.amazonaws.regions net.snowflake.spark"
)
_KNOWN = sys.stdlib_module_names | _TOUCH_NO_DATA | _FOLLOWED
#: Parts of known libraries that fetch data or run other code.
_UNKNOWN_PARTS = words(
    "ftplib runpy ctypes importlib.util.module_from_spec importlib.machinery zipimport java.lang.ProcessBuilder "
    "cassandra.cqlengine scala.sys.process org.apache.commons.net"
)
#: The modules of Glue Studio's own transforms, such as ``gs_derived``.
_STUDIO_PREFIX = "gs_"

_COPIES_FILES = r"rename|copy\w*|move\w*|mv|cp|cp_file"
_FSSPEC_TRANSFERS = rf"{_COPIES_FILES}|(get|put|cat|pipe)(_file)?|upload|download|(read|write)_(text|bytes)"
#: By library, the calls that read or write and have no idiom. Those under "" are told by their name alone.
_NOT_FOLLOWED = {
    "": r"saveAs\w+(File|Dataset)|(newAPIH|h)adoop(File|RDD)|sequenceFile|pickleFile|binaryRecords|mergeInto"
    r"|convertToDelta|transition_?(table|s3_path|Table|S3Path)|(to|read)_(gbq|hdf|stata|sas|spss)"
    r"|(read|write)_(database\w*|iceberg|bigquery|mongo|sql)"
    r"|saveOrAppendResult|to_spark_io|copy_from|initiate_multipart_upload",
    "pyspark.pandas": r"sql|read_table|read_spark_io",
    "pyspark.ml": r"save|load",
    "delta": r"create|createIfNotExists|createOrReplace|replace|clone",
    "pandas": r"read_table",
    "geopandas": r"read_(file|postgis)|to_(file|postgis)",
    "polars": r"(read|scan)_\w+",
    "ray": r"(read|write)_\w+",
    "pyarrow": rf"{_COPIES_FILES}|open_(input|output|append)_\w+",
    "pyiceberg": r"create_table\w*|add_files|dynamic_partition_overwrite|transaction",
    "s3fs": _FSSPEC_TRANSFERS,
    "fsspec": _FSSPEC_TRANSFERS,
    "smart_open": r"smart_open",
    "great_expectations": r"add_\w*(s3|sql|postgres|snowflake|table_asset|query_asset)\w*",
    "org.apache.hadoop.fs": rf"{_COPIES_FILES}|create|open|append|concat",
    "java.lang.Runtime": r"exec",
    "sqlalchemy": r"add|add_all|merge|query|scalars?|bulk_\w+|create_all",
    "cassandra": r"execute_concurrent",
    "duckdb": r"sql|query|from_\w+",
    "kafka": r"subscribe|assign",
    "confluent_kafka": r"subscribe|assign",
    "pymongo": r"(find|insert|update|replace|delete|bulk|aggregate|count|distinct|watch)\w*",
    "awswrangler": r"(read|to|put|copy|unload|create_ctas|merge|select|index|search|execute|run|submit|store|batch_load"
    r"|bulk_load)(_\w+)?|write|query|get_query_results",
}

#: AWS's services that hold settings, secrets, metadata or messages, or that answer a question about a text.
_SERVICES_WITHOUT_DATA = words(
    "sts iam kms secretsmanager ssm appconfig appconfigdata glue lakeformation logs cloudwatch events sns sqs ses "
    "sesv2 ec2 cloudformation organizations bedrock-runtime sagemaker-runtime"
)
#: The operations of any other service that move no rows, in boto3's spelling.
_OPERATION_WITHOUT_DATA = re.compile(
    r"(describe|list|head|tag|untag|stop|cancel|abort|detect|batch_detect|generate|send_task)_\w+"
    r"|(get|put|create|delete)_(bucket|public_access)\w*|(get|put|delete)_object_\w+|delete_objects?|restore_object"
    r"|get_(paginator|waiter|query_\w+|statement_result|records|work_group|table_metadata|cluster_credentials)"
    r"|get_credentials|(create|update|delete)_table|update_time_to_live|\w+_transaction|translate_text"
    r"|Bucket|Object\w*|Table|buckets|tables|meta|exceptions|close|can_paginate"
)


def _is_below(origin: Sequence[str], names: frozenset[str]) -> bool:
    return any(".".join(origin[:length]) in names for length in range(1, len(origin) + 1))


def is_known_library(origin: Sequence[str]) -> bool:
    """Tell whether a dotted name, given as its parts, lies in a library of which it is known what it does."""
    if origin[0].startswith(_STUDIO_PREFIX):
        return True
    return _is_below(origin, _KNOWN) and not _is_below(origin, _UNKNOWN_PARTS)


def moves_data(origin: Sequence[str], name: str) -> bool:
    """Tell whether a known library's call of this name reads or writes, though no idiom says what."""
    libraries = [".".join(origin[:length]) for length in range(len(origin) + 1)]
    return any(re.fullmatch(_NOT_FOLLOWED[library], name) for library in libraries if library in _NOT_FOLLOWED)


def aws_operation_moves_data(service: str, operation: str) -> bool:
    """Tell whether an operation such as ``upload_part`` of a service such as ``s3`` may read or write a dataset."""
    return service not in _SERVICES_WITHOUT_DATA and not _OPERATION_WITHOUT_DATA.fullmatch(operation)
