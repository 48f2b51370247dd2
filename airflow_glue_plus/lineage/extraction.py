"""The entry point: follows a script, adds what Glue Studio and the user say about it, and returns its lineage."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage.datasets.findings import Connections, Findings, Schemas
from airflow_glue_plus.lineage.fetching import MAX_ROUNDS, Fetched, Fetcher
from airflow_glue_plus.lineage.idiom import Idiom
from airflow_glue_plus.lineage.interpreter.source import decode_script, parse_python
from airflow_glue_plus.lineage.model import Dataset, Lineage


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
    files: Mapping[str, str | bytes] | None = None,
    fetcher: Fetcher | None = None,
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
    :param files: The SQL, JSON and YAML files from which the script takes names, by S3 URI or by local path.
    :param fetcher: Gets other such files, workflow properties and lists of tables. The hook gives its own.
    """
    # This loads sqlglot, which importing the package must not.
    from airflow_glue_plus.lineage.studio import add_studio_datasets

    language = language.lower()
    if language not in ("python", "scala"):
        raise InputError(f"Lineage is read from python and scala scripts, not from {language!r}.")
    declared_inputs = _declared(inputs)
    declared_outputs = _declared(outputs)
    if arguments is not None:
        arguments = {name.lstrip("-"): str(value) for name, value in arguments.items()}

    sources = {_module_name(path): module for path, module in (modules or {}).items()}
    idioms = list(idioms)

    fetched = Fetched(fetcher, files or {})
    for _ in range(MAX_ROUNDS + 1):
        findings = Findings(connections, schemas, fetched)
        script = decode_script(source, findings)
        _follow(script, language, findings, arguments, sources, idioms)
        if not fetched.update(findings.uses.result().unresolved, findings.outputs):
            break
    else:
        findings.warn(f"Names come through more than {MAX_ROUNDS} files or lists in a row, which is too many.", line=0)
    for request, why in fetched.refusals.items():
        findings.warn(f"Lineage does not have {request}. {why}", fetched.line_of(request))
    add_studio_datasets(findings, script, nodes or {})

    for dataset in declared_inputs:
        findings.add_dataset(dataset, "input")
        findings.uses.add_declared(dataset, "read")
    for dataset in declared_outputs:
        findings.add_dataset(dataset, "output")
        findings.uses.add_declared(dataset, "write")
    return findings.result(with_columns=language == "python")


def _follow(
    script: str,
    language: str,
    findings: Findings,
    arguments: Mapping[str, str] | None,
    modules: Mapping[str, str | bytes],
    idioms: list[Idiom],
) -> None:
    """Follow the script once. The interpreters load sqlglot, so they are imported only now."""
    if language == "scala":
        from airflow_glue_plus.lineage.scala.interpreter import ScalaInterpreter
        from airflow_glue_plus.lineage.scala.syntax import parse_scala

        ScalaInterpreter(findings, arguments, idioms=idioms).run(parse_scala(script, findings))
    else:
        from airflow_glue_plus.lineage.interpreter.core import Interpreter

        Interpreter(findings, arguments, modules, idioms).run(parse_python(script, findings))


def _declared(datasets: Iterable[Dataset | str]) -> list[Dataset]:
    if isinstance(datasets, str):  # One name, given without a list.
        datasets = [datasets]
    declared = []
    for dataset in datasets:
        if isinstance(dataset, str):
            dataset = Dataset.parse(dataset)
        declared.append(replace(dataset, found_in="declared"))
    return declared


def _module_name(path: str) -> str:
    """Return ``lib.io`` for ``lib/io.py``."""
    return re.sub(r"[/\\]+", ".", path.removesuffix(".py")).strip(".")
