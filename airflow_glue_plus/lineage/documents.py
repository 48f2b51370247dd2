"""Reads the SQL, JSON and YAML files from which scripts take names, within limits and without their secrets.

``{"table": "orders", "password": "hunter2"}`` reaches the interpreter with a hole in place of the password. So whatever
a script does with the text, a name that is made of the password is unresolved, and never shown.
"""

from __future__ import annotations

import codecs
import json
import re
from typing import Any

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage.values.holes import has_hole, hole
from airflow_glue_plus.options.sensitive import holds_secret, is_secret

MAX_FILE_BYTES = 2**20
#: YAML's aliases can make millions of values from a few lines.
MAX_VALUES = 50_000
SECRET = "a secret"

_SQL_SUFFIXES = (".sql", ".hql")
_YAML_SUFFIXES = (".yaml", ".yml")
FILE_SUFFIXES = (*_SQL_SUFFIXES, ".json", *_YAML_SUFFIXES)
_SECRET_FILE = re.compile(r"(?<![a-z])(secrets?|credentials?|creds|passwords?|service[_-]?account|keyfile)(?![a-z])")
_DATABASE_URL = re.compile(r"jdbc:|(postgres|mysql|mariadb|mssql|oracle|redshift|snowflake|mongodb)[\w+]*://")
_LOGIN_IN_URL = re.compile(r"(?<=//)[^/?;]{1,300}@|(?<=[?&;])(password|pwd)=[^&;{]*(?=[&;]|$)", re.I)
#: A string of SQL, with the word before it.
_SQL_STRING = re.compile(r"(?<!\w)(\w{0,100}[\s=(]{0,20})'([^']*)'")


def check_file_name(location: str) -> None:
    """Refuse a file whose path says that it holds secrets, before it is fetched."""
    if _SECRET_FILE.search(location.lower()):
        raise InputError("Its name says that it holds secrets.")


def safe_text(location: str, content: str | bytes) -> str:
    """Return a file's text with a hole for each secret, or raise an ``InputError`` that quotes none of it."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"It is over {MAX_FILE_BYTES // 2**20} MB.")
    text = _decoded(content)
    if location.lower().endswith(_SQL_SUFFIXES):
        return _SQL_STRING.sub(_string_without_secret, text)
    is_yaml = location.lower().endswith(_YAML_SUFFIXES)
    document = parse_yaml(text) if is_yaml else _parse_json(text)
    try:
        cleaned = _without_secrets(document, "")
    except RecursionError:
        raise InputError("It nests too deeply.") from None
    if cleaned == document and not holds_secret(text):
        return text  # As it was written, since a script may fill in placeholders before it parses the text.
    if is_yaml:
        import yaml

        return str(yaml.safe_dump(cleaned, allow_unicode=True, sort_keys=False, width=MAX_FILE_BYTES))
    return json.dumps(cleaned, ensure_ascii=False)


def _decoded(content: str | bytes) -> str:
    if isinstance(content, bytes):
        is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            content = content.decode("utf-16" if is_utf_16 else "utf-8")
        except UnicodeError:
            raise InputError("It is not text in UTF-8.") from None
    if has_hole(content):
        raise InputError("It is not text in UTF-8.")
    return content.removeprefix("\N{BYTE ORDER MARK}").replace("\r\n", "\n")


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("It is not valid JSON, or nests too deeply.") from None


def parse_yaml(text: str) -> Any:
    """Return the plain values of one YAML document, or raise an ``InputError``. No tag makes it run code."""
    import yaml  # Few scripts need it.

    try:
        if _has_few_values(yaml.compose(text, yaml.SafeLoader)):
            return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InputError("It is not one valid YAML document, or nests too deeply.") from None
    raise InputError(f"It holds more than {MAX_VALUES:,} values.")


def _has_few_values(root: Any) -> bool:
    """Tell whether a tree of YAML's nodes stays within the limit when each alias counts as all that it stands for."""
    pending = [root]
    for _ in range(MAX_VALUES):
        if not pending:
            return True
        node = pending.pop()
        if isinstance(node, tuple):  # A mapping's key and value.
            pending += node
        elif node is not None and isinstance(node.value, list):
            pending += node.value
        if len(pending) > MAX_VALUES:
            break
    return False


def _without_secrets(value: Any, name: str) -> Any:
    """Return a parsed value, which stands under this name, with a hole for each secret in it."""
    if isinstance(value, dict):
        if is_secret(name, "some value"):  # "credentials": {"user": ..., "key": ...}
            return dict.fromkeys(value, hole(SECRET))
        cleaned = {}
        for key, item in value.items():
            item_name = str(key)
            if item_name.lower() == "value":  # {"name": "db_password", "value": ...}
                item_name = _name_of_pair(value) or item_name
            cleaned[hole(SECRET) if holds_secret(str(key)) else key] = _without_secrets(item, item_name)
        return cleaned
    if isinstance(value, list | tuple | set):
        return [_without_secrets(item, name) for item in value]
    if value is None or not is_secret(name, str(value)):
        return value
    if isinstance(value, str) and _DATABASE_URL.match(value):  # Its host and database are part of a table's name.
        address = _LOGIN_IN_URL.sub("", value)
        if "@" not in address and not is_secret(name, address):
            return address
    return hole(SECRET)


def _name_of_pair(pair: dict[Any, Any]) -> str | None:
    for key, item in pair.items():
        if str(key).lower() in ("name", "key") and isinstance(item, str):
            return item
    return None


def _string_without_secret(found: re.Match[str]) -> str:
    before, string = found.groups()
    if is_secret(before, string):
        return f"{before}'{hole(SECRET)}'"
    return found[0]
