"""The library calls that read and write.

No library has code of its own here. Each call is a row in the table of ``idioms``, which says what the call does and
which *role* each of its arguments has. The row::

    Idiom("read|readStream.jdbc", "read", "url table properties", "jdbc")

matches ``spark.read.jdbc("jdbc:mysql://db/shop", "orders")``. ``roles`` binds its arguments, which gives ``{"url":
"jdbc:mysql://db/shop", "table": "orders"}``. ``actions`` then does the "read": it has ``datasets.locate`` name the
table, records ``mysql:shop.orders`` as an input, and returns its frame to the script.

``upkeep`` does the like for calls that move no rows but need a permission, such as deletes, and ``new_tables``
for those that make a table over a folder. ``unknown_code`` reports the calls that may read or write and have no row,
going by what ``libraries`` knows.
"""
