"""Reads a database's URL by its driver's grammar, for ``endpoint``.

The grammars differ in ways that matter. In ``jdbc:postgresql://db/shop?password=a;database=b`` all of ``a;database=b``
is the password, while SQL Server's driver would read a database there.

- ``parts``: what a URL says, and the pieces that all grammars share.
- ``vendors``: a table of the grammars that have hosts, a path and parameters.
- ``oracle``: Oracle's descriptors and Easy Connect.
- ``keywords``: the connection strings of libpq and ODBC.
"""
