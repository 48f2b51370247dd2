"""What a name means: something that the script defines, something that it imports, or code from a jar.

A library's class is an ``Unknown`` whose path is its bare name, as idioms and models know it, and whose origin is its
whole name. After ``import com.acme.Loader``, the origin is what makes ``Loader.run()`` a call into unknown code.
"""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from airflow_glue_plus.lineage.io.unknown_code import is_unknown_code, report_unknown_code
from airflow_glue_plus.lineage.machine import MISSING, Machine
from airflow_glue_plus.lineage.scala.library.aws_sdk import is_of_sdk, sdk_class, sdk_package_of
from airflow_glue_plus.lineage.scala.library.classes import is_brought_by
from airflow_glue_plus.lineage.scala.library.hudi import hudi_constant
from airflow_glue_plus.lineage.scala.values import Deferred, Option, ScalaInstance, force
from airflow_glue_plus.lineage.values.holes import UNDEFINED_NAME
from airflow_glue_plus.lineage.values.kinds import Instance, Items, Unknown, Value
from airflow_glue_plus.lineage.values.unknowns import leaves

# What scopes hold beside variables. No name in a script can clash with these.
_IMPORTED_OBJECTS = "<imported objects>"
_PACKAGE = "<package name>"
_IMPLICIT = "<implicit> "

#: The package of each name that scripts use without an import, or through one with a wildcard.
_PACKAGES = {
    "scala": "Seq List Array Set Map Vector Range Iterator Iterable Stream Nil None Some Option Either Left Right Try "
    "Success Failure Future Await Duration Using Int Long Double Float Boolean BigDecimal BigInt StringBuilder App Any "
    "AnyRef AnyVal Unit Product Enumeration Value Console Ordering Ordered Symbol Function Source Random :: sys math "
    "print println printf require assert classOf locally identity implicitly synchronized breakable break",
    "scala.collection.mutable": "ListBuffer ArrayBuffer",
    "java.lang": "String System Math Thread Runnable Runtime Class Integer Object Serializable AutoCloseable Throwable",
    "java.sql": "DriverManager",
    "java.time": "LocalDate LocalDateTime ZonedDateTime Instant ZoneId ZoneOffset DateTimeFormatter ChronoUnit",
    "java.util": "ArrayList Arrays Calendar Date HashMap Properties UUID",
    "java.io": "File PrintWriter BufferedReader InputStreamReader ByteArrayInputStream",
    "org.apache.spark": "SparkContext SparkConf SparkSession SQLContext SaveMode Row DataFrame Dataset Column Window "
    "Encoders StructField Trigger StorageLevel ForeachWriter broadcast",
    "org.apache.hadoop.fs": "FileSystem FileUtil Path",
    "com.amazonaws.services.glue": "GlueContext GlueArgParser GlueLogger Job JsonOptions DynamicFrame DynamicRecord "
    "MappingSpec ResolveSpec ChoiceOption CallSite",
}
_PACKAGE_OF = {name: package for package, names in _PACKAGES.items() for name in names.split()}
_TYPE_OR_ERROR = re.compile(r"\w*(Type|Exception|Error)")
#: Importing all of this runs nothing, and what starts a program is told by its own name.
_PROCESSES = ("scala", "sys", "process")
#: What is imported without its "scala." in front.
_IN_SCALA = re.compile(r"(collection|concurrent|sys|util|math|annotation|language|io\.Source)\b")


def find(machine: Machine, name: str) -> Value:
    """Return what the script has defined or imported under a name, or ``MISSING``."""
    for scope in machine.scope.chain():
        if name in scope.names:
            return scope.names[name]
        for imported in leaves([scope.names.get(_IMPORTED_OBJECTS)]):
            for owner in leaves([force(machine, imported)]):
                if isinstance(owner, Instance) and name in owner.names:
                    return owner.names[name]
    return MISSING


def look_up(machine: Machine, name: str) -> Value:
    """Return the value of a name."""
    found = find(machine, name)
    return _undefined(machine, name) if found is MISSING else force(machine, found)


def library_value(origin: tuple[str, ...]) -> Value:
    """Return the class, object or constant of a library that has this whole name."""
    if origin[0] == "scala" and origin[-1] in ("None", "Nil"):
        return Option() if origin[-1] == "None" else Items()
    if is_of_sdk(origin) and origin[-1][:1].isupper():
        return sdk_class(origin)
    if origin[-1] == "SNOWFLAKE_SOURCE_NAME":
        return "snowflake"
    return hudi_constant(origin) or Unknown("", origin[-1:], origin=origin)


def _undefined(machine: Machine, name: str) -> Value:
    """Return the value of a name that comes from Scala itself, from a wildcard's package, or from a jar."""
    wildcards = [tuple(package.split(".")) for scope in machine.scope.chain() for package in scope.star_imports]
    if name == "Process" and _PROCESSES in wildcards:
        return library_value((*_PROCESSES, name))
    if name in _PACKAGE_OF:
        is_mutable = name in ("Map", "Set") and ("scala", "collection", "mutable") in wildcards
        package = "scala.collection.mutable" if is_mutable else _PACKAGE_OF[name]
        return library_value((*package.split("."), name))
    if sdk_package := sdk_package_of(name, wildcards):
        return library_value((*sdk_package, name))
    for wildcard in wildcards:
        if constant := hudi_constant((*wildcard, name)):
            return constant

    undefined = Unknown(f"{UNDEFINED_NAME}{name}, which is not defined", (name,))
    if not name[:1].isupper() or _TYPE_OR_ERROR.fullmatch(name):
        return undefined
    own_package = machine.scope.module_scope().names.get(_PACKAGE)
    if own_package:  # Other classes of the script's package need no import, and are in a jar.
        return replace(undefined, origin=(*own_package.split("."), name))
    for wildcard in wildcards:
        is_ignored = machine.user_idioms.ignores((*wildcard, name))
        if is_brought_by(wildcard, name) or is_ignored or _is_reported(machine, wildcard):
            return undefined
    return replace(undefined, origin=(name,))


def note_package(machine: Machine, name: str) -> None:
    machine.scope.module_scope().names[_PACKAGE] = name


def is_in_a_package(machine: Machine) -> bool:
    return _PACKAGE in machine.scope.module_scope().names


def follow_import(machine: Machine, path: list[str], alias: str) -> None:
    """Give a dotted name an alias in the current scope. The alias "_" brings in all names below it."""
    path = [part for part in path if part != "_root_"]
    if not path or (
        path[-1] == "implicits" and len(path) <= 3 and path[0] not in ("com", "org")
    ):  # spark.implicits has only conversions.
        return
    imported = _own_member(machine, path)
    if imported is MISSING and _IN_SCALA.match(".".join(path)):
        path = ["scala", *path]
    if isinstance(imported, Unknown):  # import scala.collection.mutable, and then import mutable._
        path = list(imported.origin or path)
    elif imported is not MISSING:
        if alias == "_":
            imported = (*leaves([machine.scope.names.get(_IMPORTED_OBJECTS, ())]), imported)
            alias = _IMPORTED_OBJECTS
        machine.store(machine.scope.names, alias, imported)
        return

    if alias != "_":
        machine.store(machine.scope.names, alias, library_value(tuple(path)))
        return
    machine.scope.star_imports.append(".".join(path))
    if _is_reported(machine, tuple(path)):
        report_unknown_code(machine, ".".join(path))


def _is_reported(machine: Machine, wildcard: tuple[str, ...]) -> bool:
    """Tell whether a wildcard is on unknown code, whose names can't be told from others and may add to frames."""
    is_harmless = wildcard == _PROCESSES or is_of_sdk(wildcard)
    return not is_harmless and is_unknown_code(machine, Unknown.imported(".".join(wildcard)))


def _own_member(machine: Machine, path: list[str]) -> Value:
    """Return what an import names if it starts at something in scope, perhaps after the script's own package."""
    own_package = machine.scope.module_scope().names.get(_PACKAGE, "").split(".")
    if len(path) > len(own_package) and path[: len(own_package)] == own_package:
        path = path[len(own_package) :]
    start = find(machine, path[0])
    if isinstance(start, Unknown) and start.origin and not start.reason and start.path == start.origin[-1:]:
        return Unknown.imported(".".join([*start.origin, *path[1:]]))
    if start is MISSING or len(path) == 1:
        return start
    return Deferred(partial(_member_at, machine, start, path[1:]))


def _member_at(machine: Machine, start: Value, path: list[str]) -> Value:
    value = force(machine, start)
    for name in path:
        value = machine.attribute(value, name, called=True)
    return value


def note_implicit(machine: Machine, declared_type: str, value: Value) -> None:
    """Make a value the one that an implicit parameter of its type gets."""
    types = [cls.template.name for cls in value.classes] if isinstance(value, ScalaInstance) else []
    for type_name in [declared_type, *types]:
        machine.store(machine.scope.names, _IMPLICIT + type_name, value)


def implicit_arguments(machine: Machine, parameters: dict[str, str]) -> dict[str, Value]:
    """Return the variables that a call's implicit parameters give, which are implicit values in their turn."""
    variables = {}
    for name, type_name in parameters.items():
        value = find(machine, _IMPLICIT + type_name)
        if value is MISSING:  # Idioms know a session or a context by its type's name.
            value = Unknown(f"the implicit parameter {name}", (type_name,))
        variables[name] = variables[_IMPLICIT + type_name] = value
    return variables
