"""The services that moto supplies: S3, the Data Catalog and the rest of AWS. Its state belongs to the process.

moto documents only its decorators and its own server. Apart from the request handler that ``server.listener`` extends,
all that reaches further into it is here. ``tests/unit/local/test_library_internals.py`` fails when such a name moves.
"""

from __future__ import annotations

import io
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import wrapt
from botocore import xform_name
from werkzeug.test import EnvironBuilder
from werkzeug.wrappers import Request, Response

from airflow_glue_plus.local.protocol.calls import SERVICE_KEY
from airflow_glue_plus.local.protocol.replies import JSON_CONTENT_TYPE, ApiError, Json, unsupported
from airflow_glue_plus.local.protocol.write_capacity import ItemChange, consumed_capacity, written_items

if TYPE_CHECKING:
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication

# moto also answers for sessions, ML transforms and more, but only pretends to run them.
CATALOG = re.compile("Database|Table|Partition|Connection|Registr|Schema|Security|Encryption|ResourcePolicy|Tag|Untag")
DYNAMODB_COMPARISONS = ("OpLessThan", "OpLessThanOrEqual", "OpGreaterThan", "OpGreaterThanOrEqual", "FuncBetween")
DYNAMODB_WRITES = ("put_item", "update_item", "delete_item", "batch_write_item", "transact_write_items")


@cache
def _application() -> DomainDispatcherApplication:
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

    return DomainDispatcherApplication(create_backend_app)


@cache
def _mend_dynamodb() -> None:
    from moto.dynamodb import comparisons, responses

    for comparison in DYNAMODB_COMPARISONS:
        wrapt.wrap_function_wrapper(comparisons, f"{comparison}.expr", _false_if_types_differ)
    for write in DYNAMODB_WRITES:
        wrapt.wrap_function_wrapper(responses, f"DynamoHandler.{write}", _with_true_capacity)


def _false_if_types_differ(wrapped: Callable[..., bool], _test: object, args: Any, kwargs: Any) -> bool:
    """In DynamoDB, a comparison of two types is false. moto raises, and the client would retry that for minutes."""
    try:
        return wrapped(*args, **kwargs)
    except TypeError:
        return False


def _with_true_capacity(wrapped: Callable[..., Any], handler: Any, args: Any, kwargs: Any) -> Any:
    """Carry out a write. Its reply says what it consumed if the request asks, and only then."""
    request, backend = handler.body, handler.dynamodb_backend
    detail = request.get("ReturnConsumedCapacity")
    if detail not in ("TOTAL", "INDEXES"):
        reply = wrapped(*args, **kwargs)
        reply.result.pop("ConsumedCapacity", None)
        return reply
    try:
        targets = list(written_items(request))
        earlier = [_stored_item(backend, table, key) for table, key in targets]
    except Exception:  # the request is wrong, and the write says so in DynamoDB's words
        return wrapped(*args, **kwargs)

    reply = wrapped(*args, **kwargs)
    changes = defaultdict(list)
    for (table, key), before in zip(targets, earlier, strict=True):
        changes[table].append(ItemChange(before, _stored_item(backend, table, key)))
    consumed = [
        consumed_capacity(
            backend.get_table(table).describe("Table")["Table"],
            of_table,
            by_index=detail == "INDEXES",
            in_transaction="TransactItems" in request,
        )
        for table, of_table in changes.items()
    ]
    is_single = "TableName" in request
    reply.result["ConsumedCapacity"] = consumed[0] if is_single else consumed
    return reply


def _stored_item(backend: Any, table: str, key: Json) -> Json:
    item = backend.get_item(table, key)
    return item.to_json()["Attributes"] if item else {}


def forward(request: Request, name: str) -> Response:
    """Return moto's answer to a request. ``name`` is the call's, as in ``s3:GetObject``."""
    environ = dict(request.environ)
    if name.startswith("dynamodb:"):
        _mend_dynamodb()
    if name.startswith("s3:"):
        environ["HTTP_HOST"] = "localhost"  # moto would take the first part of a dotted host name for the bucket
    if not name.startswith("s3:") or name == "s3:DeleteObjects":
        environ["wsgi.input"] = io.BytesIO(request.get_data())  # the body was read to identify the call
    try:
        response = Response.from_app(_application(), environ, buffered=True)
    except NotImplementedError:
        raise unsupported(name) from None
    except ModuleNotFoundError as error:
        raise unsupported(f"{name} without the package '{error.name}'. Install it, or 'moto[all]'") from None
    response.headers.remove("Access-Control-Allow-Origin")
    return response


def call_catalog(region: str, operation: str, params: Json) -> Json:
    """Make one Glue call on moto."""
    from moto.glue.responses import GlueResponse

    if not (CATALOG.search(operation) and hasattr(GlueResponse, xform_name(operation))):
        raise unsupported(f"glue:{operation}")
    headers = {
        "X-Amz-Target": f"AWSGlue.{operation}",
        "Authorization": f"AWS4-HMAC-SHA256 Credential={SERVICE_KEY}/20260101/{region}/glue/aws4_request,",
        "Content-Type": JSON_CONTENT_TYPE,
    }
    data = json.dumps(_with_lower_case_names(operation, params))
    request = EnvironBuilder(method="POST", headers=headers.items(), data=data).get_request()
    response = forward(request, f"glue:{operation}")
    body: Json = json.loads(response.get_data() or b"{}")
    if response.status_code >= 400:
        code = body.get("__type", "InternalServiceException").rpartition("#")[2]
        raise ApiError(code, body.get("message") or body.get("Message", ""), response.status_code)
    return body


def _with_lower_case_names(operation: str, params: Json) -> Json:
    """The request with database and table names in lower case. Glue folds them, and moto doesn't."""
    if not re.search("Database|Table|Partition", operation):
        return params
    folded = dict(params)
    for member in {"DatabaseName", "TableName", "Name"} & params.keys():
        folded[member] = params[member].lower()
    for member in {"DatabaseInput", "TableInput"} & params.keys():
        folded[member] = params[member] | {"Name": params[member]["Name"].lower()}
    return folded


def reset() -> None:
    """Empty every service of moto's."""
    if "moto.moto_server.werkzeug_app" in sys.modules:  # Until it is loaded, moto holds nothing.
        from moto.core.base_backend import BackendDict
        from moto.core.model_instances import reset_model_data

        BackendDict.reset()
        reset_model_data()
