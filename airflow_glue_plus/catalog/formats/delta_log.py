"""Opening a Delta table with the settings of our own S3 client."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from airflow_glue_plus.catalog.storage import folder
from airflow_glue_plus.catalog.table import Table
from airflow_glue_plus.errors import AwsError, GluePlusError, InputError, UnsupportedError, needs_extra

if TYPE_CHECKING:
    from deltalake import DeltaTable


def location_of(table: Table) -> str:
    """Spark may leave a placeholder as the location, and the real one among the SerDe's parameters."""
    placeholder = not table.location or "__PLACEHOLDER__" in table.location
    return folder(table.properties.get("path", table.location) if placeholder else table.location)


def open_table(table: Table, version: int | None = None) -> DeltaTable:
    from deltalake import DeltaTable

    return DeltaTable(location_of(table), version, storage_options(table))


def storage_options(table: Table) -> dict[str, str]:
    """Give Rust's S3 client the settings of ours. botocore has no public way to read these back."""
    s3: Any = table.clients.s3
    options = {"aws_region": s3.meta.region_name or "us-east-1", "aws_conditional_put": "etag"}
    if credentials := s3._get_credentials():
        frozen = credentials.get_frozen_credentials()
        options |= {"aws_access_key_id": frozen.access_key, "aws_secret_access_key": frozen.secret_key}
        options |= {"aws_session_token": frozen.token} if frozen.token else {}
    else:
        options["aws_skip_signature"] = "true"
    endpoint = s3.meta.endpoint_url
    if endpoint != "https://s3.amazonaws.com":  # botocore's name for us-east-1, which Rust spells with the Region.
        options |= {"aws_endpoint_url": endpoint, "allow_http": str(endpoint.startswith("http:")).lower()}
    verify = s3._endpoint.http_session._verify
    if verify is False:
        options["allow_invalid_certificates"] = "true"
    elif isinstance(verify, str):
        options["certificate_path"] = verify
    if proxy := (s3.meta.config.proxies or {}).get(endpoint.partition(":")[0]):
        options["proxy_url"] = proxy
    return options


@contextmanager
def working_on(table: Table) -> Iterator[None]:
    with needs_extra("delta", f"The Delta table {table.name}"):
        from deltalake import exceptions

    try:
        yield
    except GluePlusError:
        raise
    except exceptions.TableNotFoundError:
        raise InputError(
            f"{table.name} is declared a Delta table, but {location_of(table)} has no _delta_log."
        ) from None
    except exceptions.DeltaProtocolError as error:
        raise UnsupportedError(f"{table.name} uses a Delta feature that deltalake lacks: {error}") from None
    except (exceptions.CommitFailedError, OSError) as error:
        raise AwsError(f"The Delta table {table.name} could not be reached or committed to: {error}") from None
    except (exceptions.DeltaError, ValueError) as error:
        raise InputError(f"The Delta table {table.name}: {error}") from None
