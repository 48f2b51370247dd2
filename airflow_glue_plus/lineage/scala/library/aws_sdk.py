"""AWS's SDKs for Java, versions 1 and 2. Each call of a client is followed as the same call of boto3.

All three give ``put_object(Bucket="lake", Key="done")``, which is then named or reported as in Python::

    s3.putObject("lake", "done", "")
    s3.putObject(new PutObjectRequest("lake", "done", file))
    s3.putObject(PutObjectRequest.builder().bucket("lake").key("done").build(), body)
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import partial

from airflow_glue_plus.lineage.machine import MISSING, Machine
from airflow_glue_plus.lineage.scala.values import CALLABLES
from airflow_glue_plus.lineage.values.kinds import AWS_CLIENT, Builtin, Items, Unknown, Value, words
from airflow_glue_plus.lineage.values.operations import member_of
from airflow_glue_plus.lineage.values.unknowns import data_in, leaves, unknown_from

_PACKAGES = (("com", "amazonaws", "services"), ("software", "amazon", "awssdk", "services"))
#: boto3's name for the services whose packages have another.
_SERVICES = {
    "dynamodbv2": "dynamodb",
    "kinesisfirehose": "firehose",
    "simplesystemsmanagement": "ssm",
    "securitytoken": "sts",
    "identitymanagement": "iam",
    "simpleemail": "ses",
    "cloudwatchlogs": "logs",
    "cloudwatchevents": "events",
    "eventbridge": "events",
}
#: The classes that only hold values. Any other is taken for a client, whose unknown calls are reported.
_HOLDS_VALUES = re.compile(r"\w+(Request|Spec|Context|Config|Configuration|Exception)|Item|PrimaryKey|(Value|Name)Map")
#: The names that are taken to come from the SDK, if one of its packages is imported with a wildcard.
_SDK_NAME = re.compile(r"\w+(Request|Client|ClientBuilder|ExecutionContext)|TransferManager\w*|DynamoDB(Mapper)?|Table")
_STARTS_A_BUILDER = words("builder standard asyncBuilder")
_GIVES_A_CLIENT = words("build create defaultClient defaultTransferManager")

#: boto3's name for the operations that the SDK has under another.
_OPERATIONS = {
    **dict.fromkeys(words("get_object_as_string get_object_as_bytes download"), "get_object"),
    **dict.fromkeys(words("does_object_exist does_bucket_exist does_bucket_exist_v2 get_url"), "head_object"),
    **dict.fromkeys(words("shutdown shutdown_now"), "close"),
    "upload": "put_object",
    "copy": "copy_object",
}
#: What version 1 takes in place of a request, and in the request's constructor.
_POSITIONAL = {
    **dict.fromkeys(words("get_object delete_object"), "Bucket Key"),
    **dict.fromkeys(words("list_objects list_objects_v2"), "Bucket Prefix"),
    **dict.fromkeys(words("get_item put_item update_item delete_item scan query"), "TableName Item"),
    **dict.fromkeys(words("batch_get_item batch_write_item"), "RequestItems"),
    **dict.fromkeys(words("put_record get_shard_iterator"), "StreamName Data"),
    "put_object": "Bucket Key Body",
    "copy_object": "SourceBucket SourceKey Bucket Key",
    "delete_objects": "Bucket",
}
_PARAMETERS = {
    **dict.fromkeys(words("BucketName DestinationBucket DestinationBucketName"), "Bucket"),
    "DestinationKey": "Key",
    "SourceBucketName": "SourceBucket",
}
#: The members of replies that lead to the name of a dataset, as boto3 spells them.
_REPLY_MEMBERS = {
    **dict.fromkeys(("getKey", "key"), "Key"),
    **dict.fromkeys(("getLocation", "location"), "Location"),
    "getObjectContent": "Body",
}


@dataclass(eq=False)
class SdkObject:
    """One of the SDK's classes, or a request, builder or client that is made of it."""

    service: str
    class_name: str
    #: "class", "values" for a request and its like, "builder" for that of a client, or "client".
    kind: str = "class"
    holds_values: bool = False
    #: What it has been told, under the names of boto3's parameters.
    parameters: dict[str, Value] = field(default_factory=dict)


def _below_services(origin: tuple[str, ...]) -> tuple[str, ...]:
    for package in _PACKAGES:
        if origin[: len(package)] == package:
            return origin[len(package) :]
    return ()


def is_of_sdk(origin: tuple[str, ...]) -> bool:
    """Tell whether a dotted name lies in a service's package. Glue's own library shares that of version 1's client."""
    is_of_glue_library = origin[:4] == (*_PACKAGES[0], "glue")
    return bool(_below_services(origin)) and not is_of_glue_library


def sdk_package_of(name: str, wildcards: list[tuple[str, ...]]) -> tuple[str, ...] | None:
    """Return the package, of those imported with a wildcard, that has the SDK's class of this name."""
    packages = [package for package in wildcards if is_of_sdk(package)]
    if not packages or not _SDK_NAME.fullmatch(name):
        return None
    for package in packages:
        service = _below_services(package)[0]
        if service.removesuffix("v2") in name.lower():
            return package
    return packages[0] if _HOLDS_VALUES.fullmatch(name) else (*_PACKAGES[0], "AWS")


def sdk_class(origin: tuple[str, ...]) -> Value:
    """Return the class that has this whole name."""
    service, *inner_packages = _below_services(origin)
    name = origin[-1]
    if name == "AmazonS3URI":  # It is held as its text.
        return Unknown("", (name,))
    is_client = name.endswith(("Client", "ClientBuilder"))
    holds_values = not is_client and ("model" in inner_packages or bool(_HOLDS_VALUES.fullmatch(name)))
    return SdkObject(_SERVICES.get(service, service), name, holds_values=holds_values)


def call_sdk_class(machine: Machine, cls: SdkObject, args: list[Value]) -> Value:
    """Follow a constructor."""
    if cls.kind != "class":
        return unknown_from(*args)
    if cls.holds_values:
        operation = _snake_case(cls.class_name.removesuffix("Request"))
        return replace(cls, kind="values", parameters=_by_position(operation, args))
    is_table = cls.class_name == "Table" and len(args) > 1  # new Table(client, "orders")
    return replace(cls, kind="client", parameters={"TableName": args[1]} if is_table else {})


def sdk_method(machine: Machine, receiver: SdkObject, name: str) -> Builtin:
    return Builtin(partial(_call_method, machine, receiver, name))


def _call_method(machine: Machine, receiver: SdkObject, name: str, args: list[Value], _: dict[str, Value]) -> Value:
    if receiver.kind == "class" and name in _STARTS_A_BUILDER:
        return replace(receiver, kind="values" if receiver.holds_values else "builder", parameters={})
    if receiver.holds_values:
        return _set_value(machine, receiver, name, args)
    if receiver.kind != "client" and name in _GIVES_A_CLIENT:
        return replace(receiver, kind="client")
    if receiver.kind == "builder" or re.match(r"(with|set)[A-Z]", name) or name == "asInstanceOf":
        return receiver
    if receiver.service == "dynamodb" and name == "getTable" and args:  # The document API.
        return replace(receiver, parameters={"TableName": args[0]})
    if receiver.service == "dynamodb" and name == "getIndex":  # What is read through an index is its table.
        return receiver
    return _call_operation(machine, receiver, name, args)


def _set_value(machine: Machine, request: SdkObject, name: str, args: list[Value]) -> Value:
    """Follow ``withBucketName(x)``, ``setKey(x)`` or ``bucket(x)``, or with no argument, a getter."""
    parameter = re.sub(r"^(with|set|get)(?=[A-Z])", "", name)
    parameter = parameter[:1].upper() + parameter[1:]
    parameter = _PARAMETERS.get(parameter, parameter)
    if request.kind == "class":  # A constant, or a helper such as AttributeValue.fromS.
        return unknown_from(*args)
    if name == "build":
        return request
    if name == "toBuilder":
        return replace(request, parameters=dict(request.parameters))
    if not args:
        return request.parameters.get(parameter, Unknown())
    if name == "addRequestItemsEntry":
        items = {**request.parameters.get("RequestItems", {}), args[0]: args[-1]}
        machine.store(request.parameters, "RequestItems", items)
    else:
        values = [_built(machine, request.service, arg) for arg in args]
        machine.store(request.parameters, parameter, values[0] if len(values) == 1 else Items(values))
    return request


def _built(machine: Machine, service: str, value: Value) -> Value:
    """Return a request for a function that fills one in, as version 2 takes it, and any other value as it is."""
    if not isinstance(value, CALLABLES):
        return value
    request = SdkObject(service, "Request", "values", holds_values=True)
    machine.call(value, [request])
    return request


def _call_operation(machine: Machine, client: SdkObject, name: str, args: list[Value]) -> Value:
    operation = _snake_case(name).removesuffix("_paginator").removesuffix("_async")
    operation = _OPERATIONS.get(operation, operation)
    boto3_client = Unknown("", ("boto3", "client"), origin=(AWS_CLIENT, client.service))

    def call_with(first: Value = None) -> Value:
        if isinstance(first, SdkObject):
            parameters = _plain(first) | {"Body": data_in(args[1:]) or _plain(first).get("Body")}
        elif "TableName" in client.parameters:
            parameters = {"Item": data_in(args)}
        else:
            parameters = _by_position(operation, [first, *args[1:]])
        return machine.call(member_of(boto3_client, operation), [], _as_boto3_takes(parameters | client.parameters))

    reply = machine.map_choices(call_with, *(_built(machine, client.service, arg) for arg in args[:1]))
    if name == "getObjectAsString":
        return file_text(machine, machine.attribute(reply, "getObjectContent"))
    return reply


def file_text(machine: Machine, file: Value) -> Value:
    """Return the text of an open file or an object's content, which is fetched if a dataset's name depends on it."""
    return machine.call(machine.attribute(file, "read", called=True))


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).lower()


def _by_position(operation: str, args: list[Value]) -> dict[str, Value]:
    return dict(zip(_POSITIONAL.get(operation, "").split(), args, strict=False))


def _plain(value: Value, depth: int = 4) -> Value:
    """Return a request as nested dicts and lists."""
    if isinstance(value, SdkObject) and depth:
        return {name: _plain(inner, depth - 1) for name, inner in value.parameters.items()}
    if isinstance(value, Items) and depth:
        return Items([_plain(item, depth - 1) for item in value], value.loose)
    return value


def _as_boto3_takes(given: dict[str, Value]) -> dict[str, Value]:
    """Return the parameters, with those that boto3 takes in another shape in that shape."""
    parameters = dict(given)
    if "SourceBucket" in parameters:
        parameters["CopySource"] = {
            "Bucket": parameters.pop("SourceBucket"),
            "Key": parameters.pop("SourceKey", Unknown()),
        }
    if "Keys" in parameters:  # Version 1's deleteObjects.
        keys = parameters.pop("Keys")
        parameters["Delete"] = {"Objects": Items({"Key": key} for key in leaves([keys]))}
    if "Bucket" in parameters:  # A key that was set in a way that is not followed must not make it the whole bucket.
        parameters.setdefault("Key", Unknown())
    context = parameters.get("QueryExecutionContext", {})
    if not isinstance(context, dict):
        parameters["QueryExecutionContext"] = {"Database": unknown_from(context)}
    return parameters


def reply_member(reply: Unknown, name: str) -> Value:
    """Return a member of a reply that the idioms know by boto3's name, or else ``MISSING``."""
    if name in _REPLY_MEMBERS and (reply.options.keys() & {"listed", "table"} or reply.name == "get_object"):
        return member_of(reply, _REPLY_MEMBERS[name])
    return MISSING
