"""Athena's partition projection: partitions that follow from a table's properties, and are in no catalog."""
