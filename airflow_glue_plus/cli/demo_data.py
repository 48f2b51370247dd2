"""What the example DAGs expect to find in Glue: the flights as CSV files, a crawler, and yesterday's clean table.

The data is the nycflights13 set (Hadley Wickham, CC0), from the US Bureau of Transportation Statistics and OpenFlights.
"""

from __future__ import annotations

import csv
import io
import itertools
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

from airflow_glue_plus.catalog.catalog import Catalog
from airflow_glue_plus.errors import MissingExtraError, needs_extra
from airflow_glue_plus.local.environment import INSTALL, OwnEnvironment

BUCKET = "glue-plus-demo"
ASSETS = f"s3://{BUCKET}/assets/"
DATABASE = "flights"
CLEAN = f"{DATABASE}.clean"
ROLE = "GlueJobRole"


def read(table: str) -> bytes:
    """Return one of the CSV files. The package is not imported, as that needs the retired ``pkg_resources``."""
    import_path = [*OwnEnvironment().import_path(), *sys.path]
    package = next(iter(metadata.distributions(name="nycflights13", path=import_path)), None)
    if package is None:
        raise MissingExtraError(f"The demo's data comes with the embedded Glue. Install that with: {INSTALL}")
    folder = Path(str(package.locate_file("nycflights13/data")))
    if table == "flights":
        return zipfile.Path(folder / "flights.csv.zip", "flights.csv").read_bytes()
    return (folder / f"{table}.csv").read_bytes()


def load(client: Callable[[str], Any]) -> int:
    """Put the files in S3, create the clean table and define the crawler. Return the number of flights."""
    s3, glue = client("s3"), client("glue")
    s3.create_bucket(Bucket=BUCKET)
    files = {table: read(table) for table in ("flights", "airlines", "airports")}
    for table, content in files.items():
        s3.put_object(Bucket=BUCKET, Key=f"raw/{table}/{table}.csv", Body=content)
    _create_clean_table(Catalog(glue, s3), files)
    # A crawler cannot tell the header of a file that has only text, as airlines.csv does, unless it is told.
    glue.create_classifier(CsvClassifier={"Name": "csv_with_header", "ContainsHeader": "PRESENT"})
    glue.create_crawler(
        Name="raw_flights",
        Role=ROLE,
        DatabaseName=DATABASE,
        Classifiers=["csv_with_header"],
        Targets={"S3Targets": [{"Path": f"s3://{BUCKET}/raw/{table}/"} for table in files]},
    )
    return len(files["flights"].splitlines()) - 1


def _create_clean_table(catalog: Catalog, files: Mapping[str, bytes]) -> None:
    """Create the table that the pipeline publishes, as a run up to 1 January would have left it."""
    with needs_extra("tables", "The demo's data"):
        import pyarrow as pa

    texts = ("carrier", "tailnum", "origin", "dest")
    numbers = ("month", "dep_time", "arr_delay", "distance")
    airlines = {row["carrier"]: row["name"] for row in _rows(files["airlines"])}
    airports = {row["faa"]: row["name"] for row in _rows(files["airports"])}
    rows = []
    for flight in itertools.takewhile(lambda row: row["day"] == "1", _rows(files["flights"])):
        known = {name: text for name, text in flight.items() if text != "NA"}
        row: dict[str, object] = {name: known.get(name) for name in texts}
        row |= {name: int(known[name]) for name in numbers if name in known}
        row |= {"airline": airlines[flight["carrier"]], "dest_name": airports.get(flight["dest"])}
        rows.append(row | {"flight_date": date(2013, 1, 1)})
    types = dict.fromkeys((*texts, "airline", "dest_name"), pa.string()) | dict.fromkeys(numbers, pa.int32())
    schema = pa.schema(types | {"flight_date": pa.date32()})
    catalog.create_table(CLEAN, pa.Table.from_pylist(rows, schema), location=f"s3://{BUCKET}/staging/clean/yesterday/")


def _rows(content: bytes) -> Iterator[dict[str, str]]:
    return csv.DictReader(io.StringIO(content.decode()))
