"""What a filter means, for every kind of table.

``binding`` turns SQL into ``terms``, and ``evaluator`` says whether a row passes. ``narrowing`` finds the plain tests
with which a store may rule data out beforehand. Only ``binding`` needs sqlglot, which DynamoDB's Glue job lacks, and
only ``batches`` needs pyarrow.
"""
