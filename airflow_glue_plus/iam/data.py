"""Grants on datasets, connections and secrets, with what the account says about them."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.client.faults import CallError, Fault
from airflow_glue_plus.aws.deployment.connections import PLACEMENT, find_secret
from airflow_glue_plus.discovery import inventory
from airflow_glue_plus.discovery.lookups import Lookups
from airflow_glue_plus.discovery.table_facts import TableFacts, in_arn
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.iam import rights as may
from airflow_glue_plus.iam.globs import expand_glob
from airflow_glue_plus.iam.partition_folders import PartitionFolders
from airflow_glue_plus.iam.policy import ANY, ONE, Policy, Right
from airflow_glue_plus.jobs.connections import SECRET_PROPERTIES, Connection
from airflow_glue_plus.lineage import Dataset
from airflow_glue_plus.paths.hive import FOLDER_MARKER
from airflow_glue_plus.paths.s3 import has_s3_scheme, without_scheme

SECRETS = "secretsmanager"
# These are reached with a password or over the network, so IAM has no say.
_OUTSIDE_IAM = {"jdbc", "postgres", "mysql", "mssql", "oracle", "redshift", "snowflake", "mongodb", "kafka"}
_OUTSIDE_IAM |= {"trino", "presto", "hive", "databricks", "teradata", "db2", "hana", "vertica", "clickhouse"}
# For each platform, and for reading (False) or writing (True): the kind of resource in its ARN, and the rights.
_BY_NAME = {
    ("dynamodb", False): ("table", [may.DESCRIBE_ITEMS, may.READ_ITEMS]),
    ("dynamodb", True): ("table", [may.DESCRIBE_ITEMS, may.WRITE_ITEMS]),
    ("kinesis", False): ("stream", [may.READ_STREAMS]),
    ("kinesis", True): ("stream", [may.WRITE_STREAMS]),
    ("firehose", True): ("deliverystream", [may.WRITE_FIREHOSE]),
}
_CONNECTION_FILES = ("JDBC_DRIVER_JAR_URI", "CUSTOM_JDBC_CERT", "KAFKA_CUSTOM_CERT", "KAFKA_CLIENT_KEYSTORE")


class Grants:
    """Adds to one policy what it takes to use a dataset, a connection or a secret.

    The account is asked where a table is stored, which secret a connection has, and so on. What it does not tell is
    listed as unresolved, and is never guessed.
    """

    def __init__(self, aws: Aws, assets: str | None = None) -> None:
        self.aws = aws
        #: The S3 prefix for the uploads of jobs that have none of their own.
        self.assets = assets
        self.policy = Policy(aws.partition, aws.region, aws.account_id)
        self.lookups = Lookups(aws)
        #: By table, the folder in which a task says that it stores it. The catalog may not have the table yet.
        self.locations: dict[str, str] = {}
        #: By table, the folders below which gates publish files for it.
        self.staging: dict[str, list[str]] = {}
        self._partition_folders = PartitionFolders(aws)
        self._table_connections: set[str] = set()

    def aside(self) -> Grants:
        """Return grants that share what is known with these, but add to a policy that nobody sees."""
        other = copy.copy(self)
        other.policy = Policy(self.aws.partition, self.aws.region, self.aws.account_id)
        return other

    @contextmanager
    def tolerating(self, what: str, *, missing_is_fine: bool = False) -> Iterator[None]:
        """List ``what`` as not covered if the account refuses to tell. An outage is raised."""
        try:
            yield
        except (CallError, InputError) as error:
            if isinstance(error, CallError):
                if error.fault.transient:
                    raise
                if missing_is_fine and error.fault is Fault.MISSING:
                    return
            self.policy.leave_out(f"{what} is not covered. {error}")

    def declared(self, inputs: Iterable[Dataset | str], outputs: Iterable[Dataset | str]) -> None:
        """Grant on the datasets that the user names. An S3 path may have wildcards."""
        self._declared(inputs, write=False)
        self._declared(outputs, write=True)

    def _declared(self, datasets: Iterable[Dataset | str], *, write: bool) -> None:
        if isinstance(datasets, str):
            datasets = [datasets]
        for given in datasets:
            named = Dataset.parse(given) if isinstance(given, str) else given
            for dataset in self.matching(replace(named, glob=named.name)):
                self.dataset(dataset, write=write)

    def matching(self, dataset: Dataset) -> list[Dataset]:
        """Return an S3 path once for each of IAM's patterns that its glob gives, and any other dataset as it is."""
        if dataset.platform != "s3" or not dataset.glob or not self.policy.knows(str(dataset)):
            return [dataset]
        with self.tolerating(f"s3://{dataset.glob}"):
            return [replace(dataset, name=pattern) for pattern in expand_glob(dataset.glob)]
        return []

    def dataset(self, dataset: Dataset, *, write: bool) -> None:
        """Grant reading or writing a dataset of any platform."""
        if not self.policy.knows(str(dataset)):
            return
        if dataset.platform == "s3":
            if dataset.s3_kind == "object":
                self.policy.allow(may.WRITE_FILES if write else may.READ_FILES, dataset.name)
            else:
                self.folder(dataset.name, write=write)
        elif dataset.platform == "glue":
            self._table(dataset, write)
        elif dataset.platform == SECRETS and not write:
            self.read_secret(dataset.name)
        elif (dataset.platform, write) in _BY_NAME:
            self._by_name(in_arn(dataset.name) or dataset, write)
        elif dataset.platform not in _OUTSIDE_IAM:
            self.policy.leave_out(f"It is not known what {'writing' if write else 'reading'} {dataset} needs.")

    def folder(self, location: str, *, write: bool) -> None:
        """Grant reading or writing everything under an S3 prefix."""
        self.folder_right(may.WRITE_FOLDERS if write else may.READ_FILES, location)

    def folder_right(self, right: Right, location: str) -> None:
        """Grant on what is under a prefix, and on a file of the prefix's own name."""
        if not self.policy.knows(location):
            return
        path = without_scheme(location).rstrip("/")
        self.policy.allow(may.LIST_BUCKETS, path.partition("/")[0])
        self.policy.allow(right, f"{path}/{ANY}")
        if "/" in path:
            self.policy.allow(right, path)

    def folder_markers(self, location: str) -> None:
        """Grant the empty objects that Spark on Glue stores for a folder that it makes, and for each one above it."""
        bucket, *parts = without_scheme(location).rstrip("/").split("/")
        folders = accumulate(parts, lambda above, part: f"{above}/{part}")
        self.policy.allow(may.WRITE_FOLDERS, *(f"{bucket}/{folder}{FOLDER_MARKER}" for folder in folders))

    def catalog(self, right: Right, table: str, account: str | None = None) -> None:
        """Grant on ``database.table``. IAM asks for the database and the catalog too."""
        if self.policy.knows(table):
            database, _, name = table.lower().rpartition(".")
            self.policy.allow(right, "catalog", f"database/{database}", f"table/{database}/{name}", account=account)

    def storage(self, dataset: Dataset) -> str | None:
        """Return the S3 folder of a catalog table, if that is known."""
        table = self.lookups.table(dataset)
        stored = table.storage.name if table and table.storage else None
        return dataset.location or self.locations.get(dataset.name.lower()) or stored

    def table_folders(self, dataset: Dataset, *, write: bool) -> list[str]:
        """Return every S3 folder that holds files of a catalog table, as far as that is known. The rest is listed."""
        own = self.storage(dataset)
        table = self.lookups.table(dataset)
        folders = [own] if own else []
        folders += self.staging.get(dataset.name.lower(), [])
        if table is None:
            return folders
        # Spark makes the placeholder's folder, and deletes it, each time it registers the table.
        if write and table.placeholder and has_s3_scheme(table.placeholder):
            folders.append(without_scheme(table.placeholder))
        if table.has_symlinks:
            self.policy.leave_out(f"{dataset} holds links to files, which are not covered. Declare where they are.")
        with self.tolerating(f"Any partition of {dataset} that is outside its folder"):
            folders += self._partition_folders.outside(table, own)
        return folders

    def delta_log(self, table: TableFacts) -> None:
        """Grant reading the log of a Delta table, and none of its data files, if only the log has its columns."""
        if table.has_columns_in_log and table.storage:
            self.folder(f"{table.storage.name}/_delta_log", write=False)

    def table_connections(self) -> None:
        """Grant the connections behind the JDBC tables granted so far. Only a role that Glue assumes needs them."""
        for name in sorted(self._table_connections):
            self.connection(name)
        self._table_connections.clear()

    def spark_databases(self) -> None:
        """Grant what Spark SQL asks of the catalog before any query."""
        # Spark makes sure that no database is named global_temp, and creates default if it is missing.
        self.policy.allow(may.READ_DATABASES, "catalog", "database/default", "database/global_temp")
        if not self._has_default_database:
            self.policy.allow(may.CREATE_DATABASES, "catalog", "database/default")

    @cached_property
    def _has_default_database(self) -> bool:
        """False too if the account does not tell, as Spark may then have to create it."""
        with self.aside().tolerating("The default database"):
            return inventory.has_database(self.aws, "default")
        return False

    def connection(self, name: str) -> None:
        """Grant what a run needs to use a connection."""
        self.policy.allow(may.READ_CONNECTIONS, "catalog", f"connection/{name}")
        if not self.policy.knows(name):
            return
        connection = self.lookups.connection(name)
        if connection is None:
            self.policy.leave_out(f"The connection {name!r} was not read, so its secret and VPC are not covered.")
            return
        properties = connection.get("ConnectionProperties", {})
        for secret in secrets_of(connection):
            self.read_secret(secret)
        files = [without_scheme(properties[key]) for key in _CONNECTION_FILES if key in properties]
        self.policy.allow(may.READ_CODE, *files)
        if connection.get(PLACEMENT, {}).get("SubnetId"):
            self.policy.allow(may.JOIN_VPC, ANY)
            self.policy.allow(may.TAG_INTERFACES, f"network-interface/{ANY}", account=ANY)
        if properties.get("KAFKA_SASL_MECHANISM") == "AWS_MSK_IAM":
            self.policy.leave_out(f"The connection {name!r} names no cluster ARN. Add its kafka-cluster actions.")

    def connection_deployer(self, connection: Connection) -> None:
        """Grant what creates or updates a described connection."""
        self.policy.allow_each((may.DEPLOY_CONNECTIONS, may.TAG), "catalog", f"connection/{connection.name}")
        for secret in secrets_of(connection.definition()):
            self.secret(may.FIND_SECRETS, secret)
        if connection.subnet or connection.vpc:
            self.policy.allow(may.CHOOSE_SUBNETS, ANY)

    def security_configuration(self, name: str) -> None:
        """Grant reading a security configuration, and using its KMS keys."""
        self.policy.allow(may.READ_SECURITY, ANY)
        label = f"security configuration {name!r}"
        with self.tolerating(f"A KMS key of the {label}"):
            reply = self.aws.call(lambda: self.aws.glue.get_security_configuration(Name=name), label)
            encryption: Mapping[str, Any] = reply["SecurityConfiguration"].get("EncryptionConfiguration", {})
            for given in encryption.values():
                modes = given if isinstance(given, list) else [given]  # S3Encryption is a list, and the others are not
                for mode in modes:
                    if mode.get("KmsKeyArn"):
                        self.key(may.ENCRYPT, mode["KmsKeyArn"])

    def secret(self, right: Right, name: str) -> None:
        """Grant on a secret that is given by its name or ARN."""
        if not self.policy.knows(name):
            return
        # Secrets Manager ends an ARN with six random characters. An ARN that the user gives may have them or not.
        suffix = "-" + ONE * 6
        if name.startswith("arn:"):
            self.policy.allow(right, name + suffix, name)
        else:
            self.policy.allow(right, f"secret:{name}{suffix}")

    def read_secret(self, name: str) -> None:
        """Grant reading a secret's value, with the KMS key that it is encrypted by."""
        self.secret(may.READ_SECRETS, name)
        if not self.policy.knows(name):
            return
        with self.tolerating(f"A KMS key of the secret {name!r}, if it has its own,"):
            secret = find_secret(self.aws, name)
            if secret and secret.get("KmsKeyId"):
                self.key(may.DECRYPT, secret["KmsKeyId"])

    def key(self, right: Right, key: str) -> None:
        """Grant on a KMS key that is given by its id or ARN. A key that AWS manages needs no grant."""
        if "alias/aws/" in key:
            return
        if "alias/" in key:
            self.policy.leave_out(f"The KMS key {key} is named by an alias, and IAM needs the key's own ARN.")
        elif key.startswith("arn:"):
            self.policy.allow(right, key)
        else:
            self.policy.allow(right, f"key/{key}")

    def _table(self, dataset: Dataset, write: bool) -> None:
        if "." not in dataset.name:
            raise InputError(f"Write a catalog table as glue:database.table, not {dataset}.")
        self.catalog(may.READ_TABLES, dataset.name, dataset.account)
        if write:
            self.catalog(may.WRITE_TABLES, dataset.name, dataset.account)
        table = self.lookups.table(dataset)
        for folder in self.table_folders(dataset, write=write):
            self.folder(folder, write=write)
        store = _store_behind(table) if table else None
        if store:
            self.dataset(store, write=write)
        elif table and table.properties.get("connectionName"):
            self._table_connections.add(table.properties["connectionName"])
        elif not self.storage(dataset):
            why = "could not be looked up" if table is None else "has no location in S3"
            side = "an output" if write else "an input"
            self.policy.leave_out(f"{dataset} {why}, so its data is not covered. Declare where that is as {side}.")

    def _by_name(self, dataset: Dataset, write: bool) -> None:
        kind, rights = _BY_NAME[dataset.platform, write]
        for right in rights:
            resources = [f"{kind}/{dataset.name}"]
            if right is may.READ_ITEMS:
                resources.append(f"table/{dataset.name}/index/{ANY}")
            self.policy.allow(right, *resources, region=dataset.region, account=dataset.account)


def secrets_of(connection: Mapping[str, Any]) -> list[str]:
    """Return the names or ARNs of the secrets that a Glue connection refers to."""
    properties = connection.get("ConnectionProperties", {})
    named = [properties.get(name) for name in SECRET_PROPERTIES]
    named.append(connection.get("AuthenticationConfiguration", {}).get("SecretArn"))
    return [name for name in named if name]


def _store_behind(table: TableFacts) -> Dataset | None:
    """Return the DynamoDB table or Kinesis stream that holds a catalog table's data, if one does."""
    if name := table.properties.get("dynamodb.table.name"):
        return Dataset("dynamodb", name, region=table.properties.get("dynamodb.region"))
    return in_arn(table.location) or in_arn(table.properties.get("streamARN", ""))
