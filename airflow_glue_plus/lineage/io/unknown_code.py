"""Reports the calls that may read or write in a way that can't be followed, so that the lineage is not called complete.

::

    from acme.jobs import Runner
    Runner("orders").run()                              # acme.jobs.Runner: its source is not at hand
    subprocess.run(["spark-submit", "load.jar"])        # another program
    spark._jvm.com.acme.Loader.main(args)               # a class from a jar
    boto3.client("s3").upload_part(...)                 # a known library, but no idiom
    dateutil.parser.parse(day)                          # touches no dataset, so it is not reported

All goes by ``Unknown.origin``. An interpreter gets this by binding what a script imports to ``Unknown.imported(name)``,
and ``libraries`` says what is known of each name.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from airflow_glue_plus.lineage.datasets.findings import Gap
from airflow_glue_plus.lineage.datasets.targets import S3_URL_START
from airflow_glue_plus.lineage.io.libraries import aws_operation_moves_data, is_known_library, moves_data
from airflow_glue_plus.lineage.machine import Machine
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.holes import UNDEFINED_NAME, has_hole
from airflow_glue_plus.lineage.values.kinds import AWS_CLIENT, JVM, PICKED_BY_NAME, Unknown, Value, words
from airflow_glue_plus.lineage.values.text import as_text
from airflow_glue_plus.lineage.values.unknowns import leaves

#: Calls of these names are taken to log, whoever wrote them.
LOGGING = words("debug info warn warning error exception critical getLogger get_logger basicConfig setLevel")

_CALL_THEIR_ARGUMENT = words("mapInPandas mapInArrow mapPartitionsWithIndex mapValues apply_async map_async delayed")
_STARTS_A_PROGRAM = re.compile(
    r"subprocess\.(run|call|check_call|check_output|Popen|getoutput|getstatusoutput)"
    r"|os\.(system|popen|(exec|spawn|posix_spawn)[lvpe]*)|asyncio\.create_subprocess_\w+"
)
#: One command that installs packages, or looks at or tidies the local disk.
_HARMLESS_COMMAND = re.compile(
    r"((\S+ -m )?pip3?|ls|pwd|echo|cat|df|du|free|whoami|hostname|uname|which|mkdir|rm|chmod|sleep)( [^;&|`$\n]*)?"
)
_FOREIGN_PATH = re.compile(r"(hdfs|webhdfs|gs|gcs|abfss?|wasbs?|adl|oss|s?ftp)://(?!/)")
#: With an S3 path among its arguments, a call of such a name is taken to read or write it.
_TRANSFER = re.compile(r"(save|load|dump|export|upload|download)\w*|(read|write|scan|sink|to|from)_\w+")


def is_unknown_code(machine: Machine, value: Value) -> bool:
    """Tell whether a value comes from a module or jar whose source is not at hand, and of which nothing is known."""
    if not isinstance(value, Unknown) or value.origin[:1] in ((AWS_CLIENT,), PICKED_BY_NAME):
        return False
    origin = _without_gateway(value.origin)
    return bool(origin) and not is_known_library(origin) and not machine.user_idioms.ignores(origin)


def report_unknown_code(machine: Machine, name: str) -> None:
    """Record that the current line runs the code of this dotted name."""
    machine.findings.add_gap(Gap(f"{name} may read or write, and its source is not at hand"))


def report_unknown_functions(machine: Machine, given: list[Value]) -> None:
    """Report the unknown code among the arguments of a call that runs the function which it is given."""
    for value in given:
        if is_unknown_code(machine, value):
            report_unknown_code(machine, ".".join(_without_gateway(value.origin)))


def check_call(machine: Machine, callee: Unknown, given: list[Value]) -> bool:
    """Report a call if it may read or write a dataset that no idiom names. Return whether it was reported."""
    origin = _without_gateway(callee.origin)
    if machine.user_idioms.match(callee.path) or machine.user_idioms.ignores(origin):
        return False
    has_frame = any(isinstance(value, Frame) for value in leaves(given))
    if callee.name in LOGGING and not (has_frame and is_unknown_code(machine, callee)):
        return False
    name = ".".join(origin or callee.path[-2:])
    if is_unknown_code(machine, callee) or _is_added_to_frames(machine, callee):
        report_unknown_code(machine, name)
        return True
    if callee.name in _CALL_THEIR_ARGUMENT or origin[:1] in (("atexit",), ("signal",), ("sched",)):
        report_unknown_functions(machine, given)
    is_partiql = origin[:2] == (AWS_CLIENT, "dynamodb") and callee.name.endswith("execute_statement")
    if machine.idioms.match(callee.path) and not is_partiql:
        _report_foreign_paths(machine, given)
        return False
    if has_frame and _is_undefined_object(callee):
        report_unknown_code(machine, name)
        return True
    if reason := _why_not_followed(callee, origin, given):
        machine.findings.add_gap(Gap(reason))
        return True
    return False


def _without_gateway(origin: tuple[str, ...]) -> tuple[str, ...]:
    """Return ``java.util.UUID`` for ``spark._jvm.java.util.UUID``."""
    return origin[1:] if origin[:1] == (JVM,) else origin


def _report_foreign_paths(machine: Machine, given: list[Value]) -> None:
    """Report a path in a file system for which lineage has no names. The job's own disks are not among those."""
    for value in leaves(given):
        if isinstance(value, str) and (found := _FOREIGN_PATH.match(value)):
            machine.findings.add_gap(Gap(f"the path is in {found[1]}, whose datasets have no names in lineage"))


def _is_added_to_frames(machine: Machine, callee: Unknown) -> bool:
    """Tell whether a frame's method has an unknown module's name, as a custom transform of Glue Studio has."""
    return callee.data is not None and callee.name in machine.unknown_imports


def _is_undefined_object(callee: Unknown) -> bool:
    """Tell whether a call is like ``Exporter.save``, where ``Exporter`` is a Scala object from a jar."""
    path = callee.path
    is_capitalized = len(path) == 2 and path[0][:1].isupper()
    return is_capitalized and callee.reason.startswith(UNDEFINED_NAME) and callee.name not in ("apply", "fromDF")


def _why_not_followed(callee: Unknown, origin: Sequence[str], given: list[Value]) -> str | None:
    """Return what is to be said of a known library's call that has no idiom, or None if it touches no dataset."""
    dotted_name = ".".join(callee.path)
    if _STARTS_A_PROGRAM.fullmatch(dotted_name):
        if given and _is_harmless_command(given[0]):
            return None
        return f"{dotted_name} starts a program, which may read or write"
    if dotted_name in ("exec", "eval"):
        return f"{dotted_name} runs code that is not followed"
    if len(origin) == 3 and origin[0] == AWS_CLIENT and aws_operation_moves_data(*origin[1:]):
        return f"{callee.name} of {origin[1]} may read or write, and is not followed"
    is_given_s3 = any(isinstance(value, str) and S3_URL_START.match(value) for value in leaves(given))
    # Spark's pandas writes to the table that it is given, where PyArrow's call of this name takes no name.
    saves_table = callee.name == "to_table" and bool(given) and isinstance(given[0], str)
    if moves_data(origin, callee.name) or saves_table or (is_given_s3 and _TRANSFER.fullmatch(callee.name)):
        return f"{callee.name} may read or write, and is not followed"
    return None


def _is_harmless_command(command: Value) -> bool:
    """Tell whether a command, given as a list or as a shell's line, is one that touches no dataset."""
    if isinstance(command, list | tuple):
        # Each item is one word, whatever it holds.
        return bool(_HARMLESS_COMMAND.fullmatch(" ".join(as_text(word) for word in command[:3])))
    line = as_text(command)
    return not has_hole(line) and bool(_HARMLESS_COMMAND.fullmatch(line.strip()))


def report_idle_imports(machine: Machine) -> None:
    """If a script was seen to do nothing, report its unknown modules, which may do their work when imported."""
    findings = machine.findings
    if findings.inputs or findings.outputs or findings.unresolved:
        return
    for name, line in machine.unknown_imports.items():
        findings.line = line
        report_unknown_code(machine, name)
