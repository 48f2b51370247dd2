"""The entry point: from a script to its lineage."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage.findings import Connections, Findings, Schemas
from airflow_glue_plus.lineage.idiom import Idiom
from airflow_glue_plus.lineage.model import Dataset, Lineage
from airflow_glue_plus.lineage.source import decode, parse_python


def extract(
    source: str | bytes,
    language: str = "python",
    arguments: Mapping[str, str] | None = None,
    *,
    modules: Mapping[str, str | bytes] | None = None,
    connections: Connections | None = None,
    schemas: Schemas | None = None,
    nodes: Mapping[str, Any] | None = None,
    inputs: Iterable[Dataset | str] = (),
    outputs: Iterable[Dataset | str] = (),
    idioms: Iterable[Idiom] = (),
) -> Lineage:
    """Find what a Glue script reads and writes, without running it. A script that cannot be read gives warnings.

    :param source: The script's text, or its bytes.
    :param language: ``python`` or ``scala``.
    :param arguments: The run's arguments, such as ``{"--day": "2026-01-01"}``. None if they are not known.
    :param modules: The sources of extra Python files, by path (``lib/io.py``) or dotted name.
    :param connections: Gives the URL or ``Endpoint`` of a Glue connection's name, or None.
    :param schemas: Gives the column names of a dataset, or None.
    :param nodes: A visual job's ``CodeGenConfigurationNodes``.
    :param inputs: Datasets to report as read whatever the script says, as ``s3://bucket/key`` or ``platform:name``.
    :param outputs: The same for datasets written.
    :param idioms: Further calls that read or write. They go before the built-in ones.
    """
    # These load sqlglot, which importing the package must not.
    from airflow_glue_plus.lineage import studio
    from airflow_glue_plus.lineage.interpreter import Interpreter

    language = language.lower()
    if language not in ("python", "scala"):
        raise InputError(f"Lineage is read from python and scala scripts, not from {language!r}.")
    declared = _declared(inputs), _declared(outputs)
    given = None if arguments is None else {name.lstrip("-"): str(value) for name, value in arguments.items()}
    findings = Findings(connections, schemas)
    text = decode(source, findings)
    if language == "scala":
        from airflow_glue_plus.lineage.scala import ScalaInterpreter, parse_scala

        ScalaInterpreter(findings, given, idioms=idioms).run(parse_scala(text, findings))
    else:
        sources = {_module_name(path): module for path, module in (modules or {}).items()}
        Interpreter(findings, given, sources, idioms).run(parse_python(text, findings))
    studio.fill_in(findings, text, nodes or {})
    findings.line = 0
    for dataset in declared[0]:
        findings.note(dataset, "input")
        findings.uses.add_declared(dataset, "read")
    for dataset in declared[1]:
        findings.note(dataset, "output")
        findings.uses.add_declared(dataset, "write")
    return findings.result(with_columns=language == "python")


def _declared(datasets: Iterable[Dataset | str]) -> list[Dataset]:
    items = [datasets] if isinstance(datasets, str) else datasets
    return [Dataset.parse(item) if isinstance(item, str) else replace(item, found_in="declared") for item in items]


def _module_name(path: str) -> str:
    return re.sub(r"[/\\]+", ".", path.removesuffix(".py")).strip(".")
