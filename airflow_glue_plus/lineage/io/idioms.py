"""The table of the library calls that read and write, and of what their arguments mean.

``Idiom`` explains a row. Of two that match a call, the earlier counts. An argument has the role that its row gives it,
or else the one that its name has in ``_SPELLINGS``, or else its own name in lower case. The role ``_`` is never read.
"""

from __future__ import annotations

from airflow_glue_plus.lineage.idiom import Action, Idiom
from airflow_glue_plus.lineage.io.cassandra import CASSANDRA_IDIOMS

#: The names that libraries give to each role, in lower case.
_SPELLINGS = {
    "frame": "frame_or_dfc dfc df dynamic_frame data_frame body fileobj item items records data",
    "options": "connection_options connectionoptions additional_options additionaloptions properties con conn "
    "connection_parameters",
    "type": "connection_type connectiontype",
    "path": "paths s3_path path_or_buf filepath_or_buffer",
    "database": "name_space namespace dbname db sfdatabase service_name spark.mongodb.database keyspace",
    "schema": "sfschema",
    "table": "table_name tablename dbtable collection dynamodb.input.tablename dynamodb.output.tablename "
    "spark.mongodb.collection es.resource opensearch.resource",
    "entity": "entity_name",
    "session_settings": "sessioninitstatement",
    "arn": "dynamodb.tablearn streamarn",
    "stream": "streamname topic topicname subscribe",
    "servers": "kafka.bootstrap.servers bootstrap.servers bootstrap_servers",
    "query": "sql sqlquery samplequery querystring",
    "url": "uri connection.uri sfurl fullurl spark.mongodb.input.uri spark.mongodb.output.uri "
    "spark.mongodb.connection.uri spark.mongodb.read.connection.uri spark.mongodb.write.connection.uri",
    "host": "server",
    "driver": "classname customjdbcdriverclassname",
    "connection": "connectionname connection_name catalog_connection catalogconnection",
    "account": "catalog_id catalogid",
    "catalog_database": "catalogdatabase hoodie.datasource.hive_sync.database",
    "catalog_table": "catalogtablename hoodie.datasource.hive_sync.table",
}
ROLE_OF_NAME = {name: role for role, names in _SPELLINGS.items() for name in names.split()}

# The names under which scripts reach the objects whose methods read and write.
_READER = "read|readStream"
_WRITER = "write|writeStream|writeTo"
_SESSION = "*spark*|*session*|getOrCreate|*context"
_FILES = "csv|json|parquet|orc|text|avro|xml"
_SINK = "getSink|getSinkWithFormat|getCatalogSink|getJDBCSink"
_SOURCE = "getSource|getSourceWithFormat|getCatalogSource"
_CREATE = "create_dynamic_frame|create_data_frame|create_sample_dynamic_frame"
_WRITE = "write_dynamic_frame|write_data_frame"
_DELTA = "forPath|forName"


def _spelled_twice(
    owners: str, method: str, action: Action, parameters: str, platform: str | None = None
) -> list[Idiom]:
    """Return Glue's two spellings: ``create_dynamic_frame.from_catalog`` and ``create_dynamic_frame_from_catalog``."""
    with_dot = f"{owners}.{method}"
    with_underscore = "|".join(f"{owner}_{method}" for owner in owners.split("|"))
    return [Idiom(call, action, parameters, platform) for call in (with_dot, with_underscore)]


_GLUE = [
    *_spelled_twice(_CREATE, "from_catalog", "read", "database table_name", "glue"),
    *_spelled_twice(_CREATE, "from_options", "read", "connection_type connection_options format=_"),
    *_spelled_twice(_CREATE, "from_jdbc_conf", "read", "catalog_connection connection_options", "jdbc"),
    *_spelled_twice(_WRITE, "from_catalog", "write", "frame database table_name", "glue"),
    *_spelled_twice(_WRITE, "from_options", "write", "frame connection_type connection_options format=_"),
    *_spelled_twice(_WRITE, "from_jdbc_conf", "write", "frame catalog_connection connection_options", "jdbc"),
    Idiom("write_from_options", "write", "frame_or_dfc connection_type connection_options format=_"),
    Idiom("write_from_jdbc_conf", "write", "frame_or_dfc catalog_connection connection_options", "jdbc"),
    Idiom("getSink|getSinkWithFormat|getSource|getSourceWithFormat", "open", "connection_type options format=_"),
    Idiom("getCatalogSink|getCatalogSource", "open", "database table_name", "glue"),
    Idiom("getJDBCSink", "open", "catalog_connection options", "jdbc"),
    Idiom(f"{_SINK}.setCatalogInfo", "set", "catalogDatabase catalogTableName catalogId"),
    Idiom(f"{_SINK}|{_SOURCE}.setFormat|withFormat|setAccumulableSize", "set"),
    Idiom(f"{_SINK}.writeFrame|write|writeDataFrame|writeDynamicFrame", "write", "frame"),
    Idiom(f"{_SOURCE}.getFrame|getDynamicFrame|getDataFrame|getSampleFrame|getSampleDynamicFrame", "read"),
    Idiom("DynamicFrame.write", "write", "connection_type connection_options format=_"),
    Idiom("purge_table|purgeTable", "write", "database table_name", "glue"),
    Idiom("purge_s3_path|purgeS3Path", "write", "s3_path", "s3"),
]
_SPARK = [
    Idiom(f"{_READER}|{_WRITER}.format|using", "set", "source=type"),
    Idiom(f"{_READER}|{_WRITER}.option|tableProperty", "set", "key=option value=option_value"),
    Idiom(f"{_READER}|{_WRITER}.options", "set", "options"),
    Idiom(f"{_READER}.schema", "set", "schema=columns"),
    Idiom(f"{_READER}.load", "read", "path format=type schema=columns"),
    Idiom(f"{_READER}.parquet", "read", "*paths"),
    Idiom(f"{_READER}.{_FILES}|textFile", "read", "path schema=columns", "s3"),
    Idiom(f"{_READER}.jdbc", "read", "url table properties", "jdbc"),
    Idiom(f"{_READER}|{_SESSION}.table", "read", "tableName=name", "glue"),
    Idiom(f"{_SESSION}.sql", "sql", "sqlQuery", "glue"),
    Idiom("textFile|wholeTextFiles|binaryFiles", "read", "name=path", "s3"),
    Idiom("saveAsTextFile", "write", "path", "s3"),
    Idiom(f"{_WRITER}.save|start", "write", "path format=type"),
    Idiom(f"{_WRITER}.{_FILES}", "write", "path", "s3"),
    Idiom(f"{_WRITER}.jdbc", "write", "url table mode properties", "jdbc"),
    Idiom(f"{_WRITER}.saveAsTable|insertInto|toTable", "write", "tableName=name", "glue"),
    Idiom("writeTo", "open", "table=name", "glue"),
    Idiom("writeTo.append|create|replace|createOrReplace|overwrite|overwritePartitions", "write"),
    Idiom("DeltaTable.forPath", "open", "sparkSession=_ path", "s3"),
    Idiom("DeltaTable.forName", "open", "sparkSession=_ tableOrViewName=name", "glue"),
    Idiom(f"{_DELTA}.alias|as", "set"),
    Idiom(f"{_DELTA}.toDF", "read"),
    Idiom(f"{_DELTA}.merge", "merge", "source=frame"),
    Idiom("merge.whenMatchedUpdateAll|whenNotMatchedInsertAll", "merge"),
    Idiom("merge.whenMatchedUpdate|whenNotMatchedInsert", "merge", "condition=_ set=assignments values=assignments"),
    Idiom("merge.whenMatchedDelete", "set"),
    Idiom(f"{_DELTA}.delete|update|updateExpr", "write"),
]
_FORMATS = ["csv", "json", "parquet", "excel", "orc", "fwf", "xml", "feather", "pickle", "deltalake"]
_READ_FILE = "|".join(f"read_{name}" for name in _FORMATS)
_WRITE_FILE = "|".join(f"to_{name}" for name in _FORMATS)
#: awswrangler's modules for databases, with their platforms.
_WRANGLER_DATABASES = {
    "redshift": "redshift",
    "postgresql": "postgres",
    "mysql": "mysql",
    "sqlserver": "mssql",
    "oracle": "oracle",
    "db": "jdbc",
}
_IN_CATALOG = "database=catalog_database table=catalog_table"
_WRANGLER_AND_PANDAS = [
    Idiom("catalog.get_table_location", "open", "database table", "glue"),
    Idiom("s3.read_parquet_table", "read", "table database", "glue"),
    Idiom("athena.read_sql_table", "read", "table database", "glue"),
    Idiom("athena.read_sql_query|start_query_execution", "sql", "sql database", "athena"),
    Idiom("pandas.read_sql_athena", "sql", "sql database", "athena"),
    Idiom("athena.to_iceberg", "write", "df database table table_location=path", "glue"),
    Idiom(f"s3.{_WRITE_FILE}", "write", f"df path {_IN_CATALOG}", "s3"),
    Idiom(f"*.pandas.{_WRITE_FILE}", "write", f"dataframe=frame path {_IN_CATALOG}", "s3"),
    Idiom("s3.copy_objects", "copy", "paths=_ source_path=source target_path=path", "s3"),
    Idiom("s3.download", "download", "path local_file=filename", "s3"),
    Idiom("s3.upload", "upload", "local_file=filename path", "s3"),
    Idiom("s3.list_objects", "list", "path", "s3"),
    Idiom("dynamodb.put_df|put_items", "write", "df table_name", "dynamodb"),
    Idiom("dynamodb.read_items", "read", "table_name", "dynamodb"),
    *(
        Idiom(f"awswrangler.{module}.connect", "open", "connection", platform)
        for module, platform in _WRANGLER_DATABASES.items()
    ),
    *(
        Idiom(f"{module}.to_sql", "write", "df con table schema", platform)
        for module, platform in _WRANGLER_DATABASES.items()
    ),
    Idiom("redshift.copy", "write", "df path=_ con table schema", "redshift"),
    Idiom("redshift.copy_from_files", "copy", "path=source con table schema", "redshift"),
    Idiom("redshift.unload", "sql", "sql path=_ con", "redshift"),
    Idiom("read_sql|read_sql_query", "sql", "sql con", "jdbc"),
    Idiom("read_sql_table", "read", "table_name con schema", "jdbc"),
    Idiom("to_sql", "write", "name=table con schema", "jdbc"),
    Idiom("write_pandas", "write", "conn df table_name database schema", "snowflake"),
    Idiom(_READ_FILE, "read", "path io=path", "s3"),
    Idiom(_WRITE_FILE, "write", "path excel_writer=path", "s3"),
    Idiom("polars.scan_csv|scan_parquet|scan_ndjson|scan_delta|read_ndjson|read_delta", "read", "source=path", "s3"),
    Idiom("write_csv|write_json|write_parquet|write_delta|sink_csv|sink_parquet", "write", "path file=path", "s3"),
    Idiom("pyarrow.dataset.dataset", "read", "source=path", "s3"),
    Idiom("write_dataset", "write", "data base_dir=path", "s3"),
    Idiom("load_table", "open", "identifier=name", "glue"),
    Idiom("load_table.scan", "read"),
    Idiom("load_table.append|overwrite|upsert", "write", "df"),
    Idiom("parquet.read_table|ParquetDataset|ParquetFile", "read", "source=path", "s3"),
    Idiom("parquet.write_table|write_to_dataset", "write", "table=frame where=path root_path=path", "s3"),
]
_BOTO3 = [
    Idiom("client.get_table", "open", "DatabaseName=database Name=table", "glue"),
    Idiom("Bucket", "open", "name=bucket", "s3"),
    Idiom("Bucket.Object", "open", "key"),
    Idiom("Object", "open", "bucket_name=bucket key", "s3"),
    Idiom("Object.get", "read"),
    Idiom("Object.put", "write"),
    Idiom("Object.copy|copy_from", "copy", "CopySource=source"),
    Idiom("Object.download_file|download_fileobj", "download", "Filename Fileobj=filename"),
    Idiom("Object.upload_file|upload_fileobj", "upload", "Filename Fileobj=filename"),
    Idiom("Bucket.copy", "copy", "CopySource=source Key"),
    Idiom("Bucket.download_file|download_fileobj", "download", "Key Filename Fileobj=filename"),
    Idiom("Bucket.upload_file|upload_fileobj", "upload", "Filename Key Fileobj=filename"),
    Idiom("objects.filter|all", "list", "", "s3"),
    Idiom("list_objects|list_objects_v2", "list", "", "s3"),
    Idiom("get_paginator.paginate", "list"),
    Idiom("get_object|select_object_content", "read", "", "s3"),
    Idiom("put_object", "write", "", "s3"),
    Idiom("copy_object", "copy", "CopySource=source", "s3"),
    Idiom("client.copy", "copy", "CopySource=source Bucket Key", "s3"),
    Idiom("download_file|download_fileobj", "download", "Bucket Key Filename Fileobj=filename", "s3"),
    Idiom("upload_file|upload_fileobj", "upload", "Filename Bucket Key Fileobj=filename", "s3"),
    Idiom("resource|dynamo*.Table", "open", "name=table", "dynamodb"),
    Idiom("Table|client.get_item|scan|query", "read", "", "dynamodb"),
    Idiom("Table|client|batch_writer.put_item|update_item|delete_item", "write", "", "dynamodb"),
    Idiom("get_paginator.rows.paginate", "read", "", "dynamodb"),
    Idiom("batch_get_item", "read", "RequestItems=tables", "dynamodb"),
    Idiom("batch_write_item", "write", "RequestItems=tables", "dynamodb"),
    Idiom("client.put_record|put_records", "write", "DeliveryStreamName=firehose", "kinesis"),
    Idiom("client.get_shard_iterator", "read", "", "kinesis"),
    Idiom("client.start_query_execution", "sql", "QueryExecutionContext=options", "athena"),
    Idiom("client.execute_statement|batch_execute_statement", "sql", "Sqls=query Statement=_", "jdbc"),
]
#: The modules of database drivers, with their platforms. What a "local" one holds is no dataset.
_DRIVERS = {
    "psycopg2|psycopg|pg8000|pgdb|pg": "postgres",
    "pymysql|MySQLdb|mariadb": "mysql",
    "mysql.connector": "mysql",
    "pymssql": "mssql",
    "redshift_connector": "redshift",
    "snowflake.connector": "snowflake",
    "teradatasql": "teradata",
    "sqlite3|duckdb": "local",
    "pyathena": "athena",
    "pyodbc": "jdbc",
}
_DATABASES = [
    *(Idiom(f"{driver}.connect|Connection|DB", "open", "dsn=url", platform) for driver, platform in _DRIVERS.items()),
    Idiom(
        "oracledb|cx_Oracle.connect|Connection|create_pool|SessionPool",
        "open",
        "user password dsn=url mode min max increment sid=database",
        "oracle",
    ),
    Idiom("oracledb|cx_Oracle.makedsn", "open", "host port sid=database service_name=database"),
    Idiom("pg8000.native|dbapi.connect|Connection", "open", "", "postgres"),
    Idiom("jaydebeapi.connect", "open", "jclassname=driver url", "jdbc"),
    Idiom("create_engine", "open", "url", "jdbc"),
    Idiom("DriverManager.getConnection", "open", "url", "jdbc"),
    Idiom("select_db|setCatalog|cmd_init_db", "set", "db=used_database"),
    Idiom("getConnection.setSchema", "set", "schema=used_schemas"),
    Idiom("extract_jdbc_conf", "open", "connection_name", "jdbc"),
    Idiom(
        "execute|executemany|executeUpdate|executeQuery|prepareStatement|addBatch",
        "sql",
        "query parameters operation=query vars=parameters params=parameters args=parameters",
        "jdbc",
    ),
    Idiom("execute_string|exec_driver_sql|copy_expert", "sql", "query", "jdbc"),
    Idiom("DB|Connection.query|run", "sql", "query", "jdbc"),
    Idiom("execute_values|execute_batch", "sql", "cur=options sql argslist=parameters", "jdbc"),
    Idiom("cursor.copy_from", "write", "file=frame table", "jdbc"),
    Idiom("cursor.copy_to", "read", "file=_ table", "jdbc"),
    Idiom("Utils.runQuery", "sql", "options query", "snowflake"),
    Idiom("KafkaProducer|Producer", "open", "options", "kafka"),
    Idiom("KafkaProducer|Producer.send|produce", "write", "topic value=frame"),
    Idiom("KafkaConsumer", "read", "topic", "kafka"),
    Idiom("MongoClient", "open", "host=url", "mongodb"),
    Idiom("MongoClient.*.*.find|find_one|aggregate", "read"),
    Idiom(
        "MongoClient.*.*.insert_one|insert_many|update_one|update_many|replace_one|bulk_write|delete_many",
        "write",
        "frame",
    ),
]
BUILT_IN_IDIOMS = (*_GLUE, *_SPARK, *_WRANGLER_AND_PANDAS, *_BOTO3, *CASSANDRA_IDIOMS, *_DATABASES)
