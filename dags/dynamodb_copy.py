"""
### Copy a DynamoDB table through S3, and check it on the way

Makes a sample table of orders, exports it as DynamoDB JSON and imports that into a second table. Nothing is lost,
not even the 38-digit references. Orders whose time to live has passed are left out.

It also exports one customer's orders, by a Query, as a Parquet table in the catalog, and gates that table.
"""

from decimal import Decimal

from airflow.sdk import DAG, Param, task

from airflow_glue_plus import DynamoDBExportOperator, DynamoDBImportOperator, GlueQualityGateOperator

EXPORTS = "s3://glue-plus-demo/dynamodb"

with DAG(
    "dynamodb_copy",
    description="Export a DynamoDB table to S3, import it into another, and check a Parquet extract",
    doc_md=__doc__,
    tags=["glue-plus", "dynamodb"],
    max_active_runs=1,
    params={
        "segments": Param(
            4,
            title="Segments",
            description="Parts that are scanned side by side.",
            type="integer",
            minimum=1,
            maximum=64,
        ),
        "ratio": Param(
            0.5,
            title="Share of capacity",
            description="How much of each table's capacity to use.",
            type="number",
            minimum=0.05,
            maximum=1.5,
        ),
        "customer": Param(
            "c-1",
            title="Customer",
            description="Whose orders go to the catalog, from c-0 to c-9.",
            type="string",
            pattern="^c-[0-9]$",
        ),
    },
) as dag:

    @task
    def make_tables() -> None:
        """Create both tables, and put 200 orders in the first. Twenty of them have expired."""
        from airflow.providers.amazon.aws.hooks.dynamodb import DynamoDBHook

        dynamodb = DynamoDBHook().conn
        existing = {table.name for table in dynamodb.tables.all()}
        for name in {"glue_plus_orders", "glue_plus_orders_copy"} - existing:
            dynamodb.create_table(
                TableName=name,
                KeySchema=[
                    {"AttributeName": "customer", "KeyType": "HASH"},
                    {"AttributeName": "orderNo", "KeyType": "RANGE"},
                ],
                AttributeDefinitions=[
                    {"AttributeName": "customer", "AttributeType": "S"},
                    {"AttributeName": "orderNo", "AttributeType": "N"},
                ],
                BillingMode="PAY_PER_REQUEST",
            ).wait_until_exists()
            expiry = {"Enabled": True, "AttributeName": "expiresAt"}
            dynamodb.meta.client.update_time_to_live(TableName=name, TimeToLiveSpecification=expiry)
        with dynamodb.Table("glue_plus_orders").batch_writer() as orders:
            for number in range(200):
                order = {"customer": f"c-{number % 10}", "orderNo": number, "total": Decimal(number) + Decimal("0.99")}
                order |= {"reference": 10**37 + number, "tags": {"web", f"aisle-{number % 3}"}}
                orders.put_item(order | ({"expiresAt": 1_700_000_000} if number < 20 else {}))

    export = DynamoDBExportOperator(
        task_id="export",
        table="glue_plus_orders",
        location=f"{EXPORTS}/orders/",
        segments="{{ params.segments }}",
        read_ratio="{{ params.ratio }}",
    )
    copy = DynamoDBImportOperator(
        task_id="import",
        table="glue_plus_orders_copy",
        location=f"{EXPORTS}/orders/",
        write_ratio="{{ params.ratio }}",
    )
    extract = DynamoDBExportOperator(
        task_id="extract",
        table="glue_plus_orders",
        location=f"{EXPORTS}/customer_orders/",
        filter="customer = '{{ params.customer }}'",
        read_ratio="{{ params.ratio }}",
        format="parquet",
        columns={"customer": "string", "order_no": "bigint", "total": "decimal(9,2)", "tags": "array<string>"},
        column_mapping={"order_no": "orderNo"},
        catalog_table="shop.customer_orders",
    )
    gate = GlueQualityGateOperator(
        task_id="gate",
        table="shop.customer_orders",
        rules='Rules = [RowCount > 0, IsUnique "order_no", ColumnValues "total" > 0]',
        engine="worker",
    )

    make_tables() >> [export, extract]
    export >> copy
    extract >> gate
