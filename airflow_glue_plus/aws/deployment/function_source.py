"""A function that runs as a job, as a script from which lineage can be read."""

from __future__ import annotations

import inspect
from typing import Any

from airflow_glue_plus.aws.deployment import job_module
from airflow_glue_plus.aws.deployment.function_script import FunctionScript
from airflow_glue_plus.options.descriptions import is_pending


def function_source(script: FunctionScript, args: Any, kwargs: Any) -> bytes:
    """Return the function, and a call of it with these values written out.

    The script that Glue runs takes the values out of JSON, which reading the script could not follow.
    """
    if is_pending(kwargs):
        kwargs = {}
    definition = script.text.partition(inspect.getsource(job_module))[0]
    return f"{definition}\ndefine()(*{_literal(args)}, **{_literal(kwargs)})\n".encode()


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        pairs = [f"{_literal(key)}: {_literal(item)}" for key, item in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if value is None or (isinstance(value, str | int | float) and not is_pending(value)):
        return repr(value)
    return "a_value_of_the_task"  # a name that nothing defines, and so unknown
