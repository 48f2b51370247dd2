"""Oracle's ways to name a database. The service, or else the SID, counts as the database.

::

    scott/tiger@db:1521:SHOP                                                           a SID
    @tcps://a,b:2484/shop.example.com:dedicated?wallet_location=/w                     Easy Connect
    @(DESCRIPTION=(ADDRESS=(HOST=db)(PORT=1521))(CONNECT_DATA=(SERVICE_NAME=SHOP)))    a TNS descriptor
"""

from __future__ import annotations

import re

from airflow_glue_plus.lineage.urls.parts import (
    UnreadableUrl,
    UrlParts,
    database_name,
    first_address,
    without_credentials,
)

_QUOTED_CREDENTIALS = re.compile(r'^[^/@"]*/"[^"]*"(?=@)')
_QUOTED = re.compile(r'"[^"]*"')
#: Without "//", a port or a dot, one word is no host.
_ALIAS = re.compile(r"[\w-]+")
_WITH_SID = re.compile(r"(?P<addresses>[^/]+?(?::[\d\0]+)?):(?P<database>[a-zA-Z\0][\w$#.\0]*)")
#: After the service may come ``:dedicated`` and ``/instance``.
_EASY_CONNECT = re.compile(r"(?P<addresses>[^/]*)(?:/(?P<database>[^:/]*)(?::\w+)?(?:/\w+)?)?")


def read_oracle(text: str) -> UrlParts:
    """Read what follows ``jdbc:oracle:thin:``, which is also what Oracle's Python drivers take."""
    target = _target(text).strip()
    if target.startswith("("):
        return _read_descriptor(target)
    target = target.partition("?")[0]
    if target.lower().startswith("ldap") and "=" in target:
        raise UnreadableUrl("the database is looked up in an LDAP directory")
    if _ALIAS.fullmatch(target):
        raise UnreadableUrl("it names an alias from tnsnames.ora")
    target = re.sub(r"^(tcps?:)?//", "", target, flags=re.I)
    found = _WITH_SID.fullmatch(target) or _EASY_CONNECT.fullmatch(target)
    if not found:
        raise UnreadableUrl("it is neither Easy Connect nor a TNS descriptor")
    addresses = found["addresses"].replace(";", ",")
    host, port = first_address(addresses)
    if port is None:  # In "a,b:1521", the port is that of both.
        _, port = first_address(addresses.rpartition(",")[2])
    return UrlParts(host, port, database_name(found["database"] or ""))


def _target(text: str) -> str:
    """Return what follows the user and password."""
    # AWS's guide writes "thin://@host", and connections are also saved as "thin://host".
    has_slashes = text.startswith("//")
    text = _QUOTED_CREDENTIALS.sub("", text.removeprefix("//"))
    if text.startswith("@"):
        return text[1:]
    target = without_credentials(text, r"\?")
    if target == text and not has_slashes:  # Or else "scott/tiger" would be a host and a service.
        raise UnreadableUrl("it has no @ before the database's address")
    return target


def _read_descriptor(descriptor: str) -> UrlParts:
    descriptor = _QUOTED.sub("", descriptor).partition("?")[0]

    def values(keyword: str) -> list[str]:
        return [value.strip() for value in re.findall(rf"\(\s*{keyword}\s*=([^()]*)\)", descriptor, re.I)]

    databases = values("service_name") or values("sid") or values("instance_name")
    if len({database.lower() for database in databases}) != 1:
        raise UnreadableUrl("its TNS descriptor names no service, or several")
    address = ":".join(values("host")[:1] + values("port")[:1])
    host, port = first_address(address) if values("host") else (None, None)
    return UrlParts(host, port, database_name(databases[0]))
