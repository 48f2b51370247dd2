"""Read the events in a queue message from EventBridge or S3, sent directly or through SNS."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import unquote_plus
from uuid import NAMESPACE_URL, uuid5

from pydantic import AliasPath, BaseModel, Field, Json, TypeAdapter, ValidationError

from airflow_glue_plus.errors import InputError

Name = Annotated[str, Field(min_length=1, max_length=255)]
Key = Annotated[str, Field(min_length=1, max_length=3 * 1024)]  # S3's 1,024 bytes, each of them percent-encoded


@dataclass(frozen=True)
class Event:
    """One event: an id that its repeats share, the S3 object that it is about, and when it reached the queue."""

    id: str
    s3_uri: str | None
    sent_at: float


class _Record(BaseModel):
    name: Name = Field(alias="eventName")
    bucket: Name = Field(validation_alias=AliasPath("s3", "bucket", "name"))
    key: Key = Field(validation_alias=AliasPath("s3", "object", "key"))
    sequencer: str | None = Field(None, validation_alias=AliasPath("s3", "object", "sequencer"))


class _S3Notification(BaseModel):
    records: list[_Record] = Field(alias="Records", max_length=1000)

    def events(self, message_id: str, sent_at: float) -> list[Event]:
        # These have no id. The sequencer tells one write of a key from the next, and stays the same in a repeat.
        events = []
        for record in self.records:
            uri = f"s3://{record.bucket}/{unquote_plus(record.key)}"
            identity = f"{record.name} {record.sequencer or message_id} {uri}"
            events.append(Event(str(uuid5(NAMESPACE_URL, identity)), uri, sent_at))
        return events


class _S3Test(BaseModel):
    event: Literal["s3:TestEvent"] = Field(alias="Event")

    def events(self, message_id: str, sent_at: float) -> list[Event]:
        return []


class _Bridged(BaseModel):
    id: Name
    kind: str = Field(alias="detail-type")

    def events(self, message_id: str, sent_at: float) -> list[Event]:
        return [Event(self.id, None, sent_at)]


class _BridgedObject(_Bridged):
    """S3's event as EventBridge delivers it. Unlike a notification's, its key is not URL-encoded."""

    bucket: Name = Field(validation_alias=AliasPath("detail", "bucket", "name"))
    key: Key = Field(validation_alias=AliasPath("detail", "object", "key"))

    def events(self, message_id: str, sent_at: float) -> list[Event]:
        return [Event(self.id, f"s3://{self.bucket}/{self.key}", sent_at)]


class _BridgedCall(_Bridged):
    """An S3 call as CloudTrail recorded it, with the key as the caller gave it."""

    bucket: Name = Field(validation_alias=AliasPath("detail", "requestParameters", "bucketName"))
    key: Key = Field(validation_alias=AliasPath("detail", "requestParameters", "key"))

    def events(self, message_id: str, sent_at: float) -> list[Event]:
        return [Event(self.id, f"s3://{self.bucket}/{self.key}", sent_at)]


_Direct = Annotated[
    _S3Notification | _S3Test | _BridgedObject | _BridgedCall | _Bridged, Field(union_mode="left_to_right")
]


class _SnsEnvelope(BaseModel):
    id: Name = Field(alias="MessageId")
    message: Json[_Direct] = Field(alias="Message")

    def events(self, message_id: str, sent_at: float) -> list[Event]:
        return self.message.events(self.id, sent_at)


_MESSAGE: TypeAdapter[Any] = TypeAdapter(_Direct | _SnsEnvelope)


def read_events(body: str, message_id: str, sent_at: float) -> list[Event]:
    """The events in one message. The error never quotes the body, which may hold anything."""
    try:
        return list(_MESSAGE.validate_json(body.removeprefix("\ufeff")).events(message_id, sent_at))
    except ValidationError as error:
        is_json = error.errors()[0]["type"] != "json_invalid"
        raise InputError(f"it is not {'an EventBridge event or an S3 notification' if is_json else 'JSON'}") from None
