"""Judging data that a table's readers do not see yet, and publishing it: staged files, or an Iceberg branch."""
