"""Put a test's tables into the embedded Glue, and get results out."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from airflow_glue_plus.aws.storage import ObjectReader, delete, list_data_files, list_objects
from airflow_glue_plus.catalog.catalog import Catalog, TableNotFoundError, as_reader
from airflow_glue_plus.dynamodb.table_format import DynamoDBTables
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.local.crawler.classify import SAMPLE_BYTES
from airflow_glue_plus.local.crawler.delimited import classify_csv
from airflow_glue_plus.paths.hive import partition_values
from airflow_glue_plus.paths.s3 import S3Uri, s3_folder

WAREHOUSE = "s3://warehouse"

# Returns a boto3 client for a service's name.
ClientFactory = Callable[[str], Any]


def load_table(
    client: ClientFactory, name: str, data: Any, location: str | None, format: str, keys: Sequence[str]
) -> None:
    """Create the table, replacing one of that name. ``Controls.load_table`` describes the arguments."""
    location = location or f"{WAREHOUSE}/{name.lower().replace('.', '/')}/"
    rows = _rows(data)
    glue = client("glue")
    s3 = client("s3")
    catalog = Catalog(glue, s3)
    s3.create_bucket(Bucket=S3Uri.parse(location).bucket)
    with suppress(TableNotFoundError):
        old = catalog.table(name)
        if s3_folder(old.location) == s3_folder(location):
            delete(s3, [file.uri for file in list_objects(s3, s3_folder(location))])
        glue.delete_table(DatabaseName=old.definition["DatabaseName"], Name=old.definition["Name"])
    catalog.create_table(name, rows, location=location, format=format, partition_by=keys)


def read_table(client: ClientFactory, name: str) -> pa.Table:
    """Return the rows of a catalog table, or of the Parquet files under an S3 prefix with their partition values."""
    s3 = client("s3")
    if "://" not in name:
        catalog = Catalog(client("glue"), s3, dynamodb=DynamoDBTables(lambda _region: client("dynamodb")))
        return catalog.scan(name).reader(None).read_all()
    parts = []
    for file in list_data_files(s3, name):
        try:
            part = pyarrow.parquet.ParquetFile(io.BytesIO(ObjectReader(s3, file).read())).read()
        except pa.ArrowInvalid:
            raise InputError(f"{file.uri} is not Parquet. Other formats are read through a catalog table.") from None
        folders = file.uri.removeprefix(s3_folder(name)).split("/")[:-1]
        for key, value in partition_values(folders).items():
            if key:
                part = part.append_column(key, pa.repeat(pa.scalar(value, pa.string()), len(part)))
        parts.append(part)
    if not parts:
        raise InputError(f"There are no files under {name}.")
    return pa.concat_tables(parts, promote_options="permissive")


def arrow_table(data: Any) -> pa.Table:
    """Return whatever ``load_table`` takes as an Arrow table."""
    return as_reader(_rows(data)).read_all()


def _rows(data: Any) -> Any:
    return _read_file(Path(data)) if isinstance(data, str | os.PathLike) else _from_python(data)


def _from_python(data: Any) -> Any:
    """Return a list of dicts or a dict of lists as an Arrow table, and anything else as it is."""
    if isinstance(data, list) and not (data and all(isinstance(row, dict) for row in data)):
        raise InputError("A list of rows holds one dict or more. For a table with no rows, give an Arrow table.")
    try:
        if isinstance(data, list):  # from_pylist would take the columns from the first row alone
            return pa.Table.from_struct_array(pa.array(data))
        return pa.table(data) if isinstance(data, dict) else data
    except (pa.ArrowInvalid, TypeError) as error:
        raise InputError(f"Cannot make a table of these rows: {error}") from None


def _read_csv(path: Path) -> pa.Table:
    with pa.input_stream(str(path)) as stream:
        sample = stream.read(SAMPLE_BYTES).decode("utf-8-sig", errors="replace")
    schema = classify_csv(sample, {"ContainsHeader": "PRESENT"})
    delimiter = schema.delimiter if schema else ","
    options = pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    return pyarrow.csv.read_csv(path, parse_options=options)


READERS: dict[str, Callable[[Path], pa.Table]] = {
    ".csv": _read_csv,
    ".tsv": _read_csv,
    ".json": pyarrow.json.read_json,
    ".jsonl": pyarrow.json.read_json,
    ".parquet": pyarrow.parquet.read_table,
}


def _read_file(path: Path) -> pa.Table:
    suffix = Path(path.name.removesuffix(".gz")).suffix.lower()
    if suffix not in READERS:
        raise InputError(f"Cannot load '{path}': its name must end in one of {', '.join(READERS)}.")
    try:
        return READERS[suffix](path)
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"Cannot load '{path}': {error}") from None
