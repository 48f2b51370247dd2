"""The run's arguments, as ``getResolvedOptions``, ``argparse`` and ``sys.argv`` hand them to a script.

For a run with ``--env prod``, ``getResolvedOptions(sys.argv, ["env", "day"])`` gives a dict in which ``env`` is "prod",
and ``day`` is unknown because of "the argument --day, which was not given".
"""

from __future__ import annotations

import re

from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.choices import any_of
from airflow_glue_plus.lineage.values.holes import RUN_ID, has_hole
from airflow_glue_plus.lineage.values.kinds import Builtin, Instance, Items, Unknown, Value
from airflow_glue_plus.lineage.values.operations import elements
from airflow_glue_plus.lineage.values.text import as_text

#: getResolvedOptions returns these without being asked.
_ALWAYS_RESOLVED = ("JOB_ID", "JOB_RUN_ID", "SECURITY_CONFIGURATION", "TempDir", "RedshiftTempDir")


def _not_given(name: str) -> Unknown:
    if name == "JOB_RUN_ID":
        return Unknown(RUN_ID)
    if re.fullmatch(r"[\w.-]+", name):  # Anything else may be text of the script, which no message quotes.
        return Unknown(f"the argument --{name}, which was not given")
    return Unknown("an argument that was not given")


def sys_argv(machine: Machine) -> Value:
    if machine.arguments is None:
        return Unknown("the job's arguments, which were not given")
    argv = Items(["script.py"])
    for name, value in machine.arguments.items():
        argv += [f"--{name}", value]
    return argv


def get_resolved_options(machine: Machine, args: Value, options: Value) -> dict[str, Value]:
    given = {name.replace("-", "_"): value for name, value in (machine.arguments or {}).items()}
    result: dict[str, Value] = {name: given.get(name, _not_given(name)) for name in _ALWAYS_RESOLVED}
    for option in elements(options):
        name = as_text(option)
        if has_hole(name):  # It may ask for any of them.
            result = {name: Unknown()} | result | given  # First, as it replaces none of the others.
            continue
        key = name.replace("-", "_")
        if key not in given and key != "JOB_NAME":
            machine.fallible_calls += 1  # Scripts catch the error, to make an argument optional.
        result[key] = result[name] = given.get(key, _not_given(name))
    return result


def argument_parser(machine: Machine, /, *_: Value, **__: Value) -> Instance:
    """Return an ``argparse.ArgumentParser``. Each argument gets its value as soon as it is added."""
    namespace = Instance({})

    def add_argument(flags: list[Value], options: dict[str, Value]) -> None:
        names = [as_text(flag).lstrip("-") for flag in flags] or [""]
        longest_name = max(names, key=len)
        dest = as_text(options.get("dest", longest_name.replace("-", "_")))
        if "action" in options or "nargs" in options:
            namespace.names[dest] = Unknown(f"the argument --{dest}")
        else:
            namespace.names[dest] = _parsed_value(machine, names, options)

    return Instance(
        {
            "add_argument": Builtin(add_argument),
            "parse_args": Builtin.returning(namespace),
            "parse_known_args": Builtin.returning((namespace, Unknown())),
        }
    )


def _parsed_value(machine: Machine, names: list[str], options: dict[str, Value]) -> Value:
    """Return the value of an argument that has these names, and these options of ``add_argument``."""
    given = machine.arguments or {}
    for name in names:
        if name in given:
            return machine.call(options["type"], [given[name]]) if "type" in options else given[name]
    if machine.arguments is not None and not options.get("required"):
        return options.get("default")
    if "default" in options:
        return any_of([_not_given(names[-1]), options["default"]])
    return _not_given(names[-1])
