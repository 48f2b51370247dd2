"""Finds the object that is the program, and runs it."""

from __future__ import annotations

from airflow_glue_plus.lineage.io.unknown_code import is_unknown_code
from airflow_glue_plus.lineage.machine import Jump, Machine
from airflow_glue_plus.lineage.scala.objects import CLASS, OBJECT, class_named_by, command_line, follow_callbacks_of
from airflow_glue_plus.lineage.scala.values import (
    ScalaClass,
    ScalaInstance,
    force,
)
from airflow_glue_plus.lineage.values.kinds import Instance, Unknown
from airflow_glue_plus.lineage.values.unknowns import leaves


def run_main(machine: Machine) -> None:
    """Run the object that the job's ``--class`` names, or else each one that can be a program."""
    objects = [cls for name, cls in machine.scope.names.items() if name.startswith(OBJECT)]
    programs = [cls for cls in objects if _may_be_program(machine, cls, set())]
    wanted = (machine.arguments or {}).get("class", "").rpartition(".")[2]
    if wanted:
        programs = [cls for cls in objects if cls.template.name == wanted]
    has_definitions = any(name.startswith((OBJECT, CLASS)) for name in machine.scope.names)
    machine.findings.line = 0
    if not programs and wanted:
        machine.findings.warn("The job's --class is not an object of the script, so its code is not at hand.")
    elif not programs and has_definitions and not machine.findings.uses.count:  # A notebook's code needs no main.
        machine.findings.warn("The script has no object with a main method, so nothing in it was followed.")
    for cls in programs:
        uses_before = machine.findings.uses.count
        try:
            _run_program(machine, cls)
        except Jump as jump:
            if jump.kind == "raise" or machine.findings.uses.count == uses_before:
                machine.findings.warn("With these arguments the program stops early, so the rest was not followed.")


def _may_be_program(machine: Machine, cls: ScalaClass, seen: set[ScalaClass]) -> bool:
    """Tell whether an object has a ``main``, or may inherit one."""
    if "main" in cls.template.method_names:
        return True
    seen.add(cls)
    for parent in cls.template.parents:
        named = machine.evaluate(parent.name)
        if parent_class := class_named_by(named):
            if parent_class not in seen and _may_be_program(machine, parent_class, seen):
                return True
        elif is_unknown_code(machine, named) or (isinstance(named, Unknown) and named.name == "App"):
            return True
    return False


def _run_program(machine: Machine, cls: ScalaClass) -> None:
    for program in leaves([force(machine, machine.scope.names[cls.template.name])]):
        if isinstance(program, Instance) and "main" in program.names:
            machine.call(program.names["main"], [command_line(machine)])
        elif isinstance(program, ScalaInstance):
            follow_callbacks_of(machine, program, Unknown())
