"""What writes to the embedded DynamoDB consume. The figures follow the rules and examples of AWS's guide."""

import pytest
from botocore.exceptions import ClientError

KEY = {"id": {"S": "a"}}  # 3 bytes
TOTAL = {"ReturnConsumedCapacity": "TOTAL"}


def item(size, key="a"):
    return {"id": {"S": key}, "p": {"S": "x" * (size - 4)}}


def create(client, name, **more):
    names = ["id", "day", "city"] if more else ["id"]
    client.create_table(
        TableName=name,
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in names],
        BillingMode="PAY_PER_REQUEST",
        **{"KeySchema": schema("id")} | more,
    )


def schema(*names):
    return [{"AttributeName": n, "KeyType": kind} for n, kind in zip(names, ("HASH", "RANGE"), strict=False)]


def units(reply):
    return reply["ConsumedCapacity"]["CapacityUnits"]


@pytest.fixture
def client(local_glue):
    client = local_glue.client("dynamodb")
    create(client, "one")
    return client


def test_every_type_has_its_documented_size(client):
    sizes = [
        ({"S": "é€"}, 5),
        ({"N": "0012.3400"}, 3),
        ({"N": "1" * 37}, 20),
        ({"B": b"\xff" * 100}, 100),
        ({"BOOL": False}, 1),
        ({"NULL": True}, 1),
        ({"L": []}, 3),
        ({"L": [{"B": b"abcd"}, {"BS": [b"abcd"]}, {"M": {"é": {"N": "100"}}}]}, 3 + 5 + 5 + (1 + 3 + 1 + 2 + 2)),
        ({"SS": ["ab", "c"]}, 3),
        ({"NS": ["1", "123"]}, 5),
        ({"BS": [b"\xff\xfe", b"abcd"]}, 6),
    ]
    for value, size in sizes:
        for total, expected in ((1024, 1), (1025, 2)):
            client.delete_item(TableName="one", Key=KEY)
            reply = client.put_item(TableName="one", Item=item(total - size - 1) | {"v": value}, **TOTAL)
            assert units(reply) == expected, value


def test_a_single_write_costs_the_larger_of_before_and_after(client):
    def update(expression, **more):
        return units(client.update_item(TableName="one", Key=KEY, UpdateExpression=expression, **TOTAL, **more))

    assert "ConsumedCapacity" not in client.put_item(TableName="one", Item=item(3000))
    assert units(client.put_item(TableName="one", Item=item(1600), **TOTAL)) == 3
    assert update("SET q = p") == 4
    assert update("REMOVE q", ReturnValues="ALL_NEW") == 4
    assert [units(client.delete_item(TableName="one", Key=KEY, **TOTAL)) for _ in range(2)] == [2, 1]
    with pytest.raises(ClientError, match="Missing the key id"):
        client.put_item(TableName="one", Item={"a": {"S": "b"}}, **TOTAL)
    with pytest.raises(ClientError, match="ResourceNotFound"):
        client.put_item(TableName="none", Item=KEY, **TOTAL)


def test_a_batch_rounds_each_item_and_a_transaction_pays_twice(client):
    create(client, "two")
    puts = [{"PutRequest": {"Item": item(500)}}, {"PutRequest": {"Item": item(3584, "b")}}]
    batch = {"one": puts, "two": [{"DeleteRequest": {"Key": KEY}}]}
    assert client.batch_write_item(RequestItems=batch, **TOTAL)["ConsumedCapacity"] == [
        {"TableName": "one", "CapacityUnits": 5},
        {"TableName": "two", "CapacityUnits": 1},
    ]
    assert "ConsumedCapacity" not in client.batch_write_item(RequestItems=batch)

    actions = [
        {"Delete": {"TableName": "one", "Key": {"id": {"S": "b"}}}},
        {"ConditionCheck": {"TableName": "one", "Key": KEY, "ConditionExpression": "attribute_exists(p)"}},
        {"Put": {"TableName": "two", "Item": item(2048)}},
    ]
    assert client.transact_write_items(TransactItems=actions, **TOTAL)["ConsumedCapacity"] == [
        {"TableName": "one", "CapacityUnits": 10, "WriteCapacityUnits": 10},
        {"TableName": "two", "CapacityUnits": 4, "WriteCapacityUnits": 4},
    ]


def test_an_index_costs_what_changes_in_it(client):
    keys = {"IndexName": "keys", "KeySchema": schema("city"), "Projection": {"ProjectionType": "KEYS_ONLY"}}
    whole = {"IndexName": "whole", "KeySchema": schema("id", "city"), "Projection": {"ProjectionType": "ALL"}}
    create(
        client, "indexed", KeySchema=schema("id", "day"), GlobalSecondaryIndexes=[keys], LocalSecondaryIndexes=[whole]
    )

    def put(size, city=None):
        written = item(size) | {"day": {"S": "1"}} | ({"city": {"S": city}} if city else {})
        used = client.put_item(TableName="indexed", Item=written, ReturnConsumedCapacity="INDEXES")["ConsumedCapacity"]
        parts = (
            {"table": used["Table"]} | used.get("GlobalSecondaryIndexes", {}) | used.get("LocalSecondaryIndexes", {})
        )
        assert used["CapacityUnits"] == sum(part["CapacityUnits"] for part in parts.values())
        return {name: part["CapacityUnits"] for name, part in parts.items()}

    assert put(1500) == {"table": 2}
    assert put(1500, "Oslo") == {"table": 2, "keys": 1, "whole": 2}
    assert put(2500, "Oslo") == {"table": 3, "whole": 3}
    assert put(1500, "Rome") == {"table": 3, "keys": 2, "whole": 5}
    assert put(1500) == {"table": 2, "keys": 1, "whole": 2}
