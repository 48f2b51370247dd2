"""Keeps the fields of Glue Data Quality that botocore drops or refuses if its model of the API is older than they are.

A rule's labels hold its severity, a run's source tells whether it checked the whole table, and the others are about the
rows that failed.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botocore.awsrequest import AWSResponse
    from mypy_boto3_glue import GlueClient

_OPERATIONS = ("BatchGetDataQualityResult", "GetDataQualityRulesetEvaluationRun")
_FIELDS = ("Labels", "DataQualityGlueTable", "AggregatedMetrics", "RowLevelResults")
_START = "glue.StartDataQualityRulesetEvaluationRun"
_RUN_OPTIONS = "AdditionalRunOptions"


def with_newer_fields(glue: GlueClient) -> GlueClient:
    """Return the client, which from now on keeps those fields."""
    for operation in _OPERATIONS:
        glue.meta.events.register(f"after-call.glue.{operation}", _restore, unique_id=f"glue-plus-{operation}")
    glue.meta.events.register(f"before-parameter-build.{_START}", _hold_back, unique_id="glue-plus-hold-back")
    glue.meta.events.register(f"before-call.{_START}", _put_back, unique_id="glue-plus-put-back")
    return glue


def _hold_back(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
    """Take ``RowLevelResults`` out of a request, before botocore checks it."""
    options = dict(params.get(_RUN_OPTIONS, {}))  # A copy, as the caller may send the same request again.
    if "RowLevelResults" in options:
        context["glue_plus_row_results"] = options.pop("RowLevelResults")
        params[_RUN_OPTIONS] = options


def _put_back(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
    """Add that option to the request's body, which is yet to be signed."""
    if "glue_plus_row_results" in context:
        body = json.loads(params["body"])
        body[_RUN_OPTIONS]["RowLevelResults"] = context["glue_plus_row_results"]
        params["body"] = json.dumps(body).encode()


def _restore(http_response: AWSResponse, parsed: dict[str, Any], **_: object) -> None:
    # A reply from botocore's Stubber has no text.
    if http_response.status_code == 200 and http_response.raw is not None:
        _copy_fields(json.loads(http_response.content), parsed)


def _copy_fields(sent: object, parsed: object) -> None:
    """Walk a reply as it was sent and as it was parsed, side by side."""
    if isinstance(sent, list) and isinstance(parsed, list):
        for sent_item, parsed_item in zip(sent, parsed, strict=False):
            _copy_fields(sent_item, parsed_item)
    elif isinstance(sent, dict) and isinstance(parsed, dict):
        for name, value in sent.items():
            if name in parsed:
                _copy_fields(value, parsed[name])
            elif name in _FIELDS and value is not None:
                parsed[name] = value
