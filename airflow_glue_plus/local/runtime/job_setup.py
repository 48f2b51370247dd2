"""What AWS's guide asks of a job before Spark may use the Data Catalog, Iceberg or Delta.

The embedded Glue needs none of it to do the work. It insists all the same, so that a job that passes here is set up
for AWS. Each error names what is missing.
"""

from __future__ import annotations

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.local.lake_jars import has_jars

from .arguments import is_true
from .run import EXTENSIONS, METASTORE_SETTINGS, current, unsupported

SESSION_CATALOG = "spark_catalog"
ICEBERG_CATALOG = "org.apache.iceberg.spark.SparkCatalog"
ICEBERG_SESSION_CATALOG = "org.apache.iceberg.spark.SparkSessionCatalog"
ICEBERG_ON_GLUE = "org.apache.iceberg.aws.glue.GlueCatalog"
DELTA_CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
GLUE_METASTORE = "com.amazonaws.glue.catalog.metastore.AWSGlueDataCatalogHiveClientFactory"
EXTENSION_CLASSES = {
    "iceberg": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "delta": "io.delta.sql.DeltaSparkSessionExtension",
}
# How the properties of an Iceberg catalog start that are applied, and those that only tune its clients and caches.
APPLIED_PROPERTIES = ("catalog-impl", "type", "warehouse", "table-default.", "table-override.")
HARMLESS_PROPERTIES = ("cache", "client.", "glue.", "http-client.", "io-impl", "io.", "lock", "metrics-", "s3.")
NO_DATA_CATALOG = (
    "Spark SQL sees the Data Catalog only if the job has the argument --enable-glue-datacatalog. "
    "Set it to true, or give the job's description data_catalog=True."
)


def sees_data_catalog() -> bool:
    """Tell whether the Data Catalog is Spark's metastore, by the job's argument or by the setting that it makes."""
    run = current()
    given = run.arguments.get("--enable-glue-datacatalog")
    if given == "" or is_true(given):
        return True
    return any(run.catalog_settings.get(name) == GLUE_METASTORE for name in METASTORE_SETTINGS)


def default_catalog() -> str:
    return current().catalog_settings.get("spark.sql.defaultCatalog", SESSION_CATALOG)


def is_catalog(name: str) -> bool:
    return name.lower() == SESSION_CATALOG or _class_of(name) is not None


def catalog_properties(catalog: str, prefix: str = "") -> dict[str, str]:
    """Return the settings below ``spark.sql.catalog.<catalog>.<prefix>``, by the rest of their names."""
    start = f"spark.sql.catalog.{catalog}.{prefix}"
    settings = current().catalog_settings
    return {name.removeprefix(start): value for name, value in settings.items() if name.startswith(start)}


def require_catalog(catalog: str) -> None:
    """Raise unless this catalog of Spark's leads to the Data Catalog."""
    if catalog != SESSION_CATALOG:
        _require_iceberg_catalog(catalog, ICEBERG_CATALOG)
    elif not sees_data_catalog():
        raise InputError(NO_DATA_CATALOG)


def require_table(catalog: str, name: str, lake_format: str | None) -> None:
    """Raise unless Spark can use a table through this catalog. A table of plain files has no ``lake_format``."""
    if catalog != SESSION_CATALOG:
        require_catalog(catalog)
        if lake_format != "iceberg":
            raise InputError(f"The catalog {catalog} has only Iceberg tables. Name {name} without that catalog.")
    elif lake_format == "iceberg":
        require_format("iceberg")
        if _class_of(catalog) != ICEBERG_SESSION_CATALOG:
            raise InputError(
                f"{name} is an Iceberg table, which Spark's own catalog cannot use. Start its name with an Iceberg "
                f"catalog, as in glue_catalog.{name}, or set spark.sql.catalog.{catalog}={ICEBERG_SESSION_CATALOG}."
            )
        _require_iceberg_catalog(catalog, ICEBERG_SESSION_CATALOG)
    else:
        require_catalog(catalog)
        if lake_format:
            require_format(lake_format)


def iceberg_catalog() -> str:
    """Return the catalog through which a GlueContext reaches Iceberg tables. The guide calls it ``glue_catalog``."""
    for setting, kind in current().catalog_settings.items():
        if kind in (ICEBERG_CATALOG, ICEBERG_SESSION_CATALOG):
            catalog = setting.removeprefix("spark.sql.catalog.")
            if _is_on_glue(catalog):
                return catalog
    return "glue_catalog"


def require_format(format: str) -> None:
    """Raise unless the job has what every use of ``iceberg`` or ``delta`` needs."""
    if not has_jars(current().arguments, format):
        raise InputError(
            f"{format.capitalize()} needs the job's argument --datalake-formats to include {format}, or its jars in "
            f"--extra-jars. In a job's description, datalake_formats=['{format}'] also makes the Spark settings."
        )
    if format == "delta":
        require_extension("delta", "Delta")
        if _class_of(SESSION_CATALOG) != DELTA_CATALOG:
            raise _missing("Delta", f"spark.sql.catalog.{SESSION_CATALOG}={DELTA_CATALOG}")


def require_extension(format: str, what: str) -> None:
    """Raise unless Spark started with the format's SQL extension. ``what`` is the thing that needs it."""
    loaded = [name.strip() for name in current().catalog_settings.get(EXTENSIONS, "").split(",")]
    if EXTENSION_CLASSES[format] not in loaded:
        raise _missing(what, f"{EXTENSIONS}={EXTENSION_CLASSES[format]}")


def _require_iceberg_catalog(catalog: str, wanted_class: str) -> None:
    setting = f"spark.sql.catalog.{catalog}"
    given_class = _class_of(catalog)
    if given_class is None:
        raise _missing(f"The catalog {catalog}", f"{setting}={wanted_class}")
    if given_class != wanted_class:
        raise unsupported(f"the catalog {setting}={given_class}", f"It takes {wanted_class}.")
    require_format("iceberg")
    properties = catalog_properties(catalog)
    if "catalog-impl" in properties and "type" in properties:
        raise InputError(f"Iceberg refuses a catalog with both {setting}.catalog-impl and {setting}.type. Keep one.")
    if not _is_on_glue(catalog):
        kind = properties.get("catalog-impl") or properties.get("type")
        if kind is None:
            raise _missing(f"The catalog {catalog}", f"{setting}.catalog-impl={ICEBERG_ON_GLUE}")
        raise unsupported(f"the Iceberg catalog {catalog}, which is {kind}", f"It takes {ICEBERG_ON_GLUE}.")
    for name, value in properties.items():
        is_nested_catalog = name == "glue.id" and ":" in value  # as in 123456789012:s3tablescatalog/bucket
        if is_nested_catalog or not name.startswith(APPLIED_PROPERTIES + HARMLESS_PROPERTIES):
            raise unsupported(f"the setting {setting}.{name}")


def _class_of(catalog: str) -> str | None:
    return current().catalog_settings.get(f"spark.sql.catalog.{catalog}")


def _is_on_glue(catalog: str) -> bool:
    properties = catalog_properties(catalog)
    return properties.get("catalog-impl") == ICEBERG_ON_GLUE or properties.get("type", "").lower() == "glue"


def _missing(what: str, setting: str) -> InputError:
    return InputError(
        f"{what} needs the Spark setting {setting}. Give it in the job's --conf, or in the script before the "
        "SparkContext is made."
    )
