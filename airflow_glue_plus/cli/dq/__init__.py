"""``glue-plus dq``: lint rules, check a table or a file against them, and recommend some.

``data.py`` opens what the command line names. The other modules read local files as tables. All of them need the
``quality`` extra, which ``lint`` does not, so they are imported only when data is read.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_glue_plus.cli import BAD_INPUT, FAILED
from airflow_glue_plus.cli.aws import add_aws_arguments
from airflow_glue_plus.dqdl import Ruleset, describe, parse
from airflow_glue_plus.dqdl.parser import read_text
from airflow_glue_plus.errors import GluePlusWarning, InputError, needs_extra

if TYPE_CHECKING:
    from airflow_glue_plus.cli.dq.data import DataOpener
    from airflow_glue_plus.quality.sources import DataSource

_MOST_ROWS_SHOWN = 1000
# A Jinja expression or statement.
_TEMPLATE = re.compile(r"\{\{-?\s*[A-Za-z_('\"].*?\}\}|\{%-?\s*[a-z].*?%\}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    lint = actions.add_parser("lint", help="find mistakes in rules files")
    lint.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a DQDL file")
    lint.add_argument("--strict", action="store_true", help="exit with 1 if there are warnings")
    lint.add_argument("--explain", action="store_true", help="print each rule in plain words")

    check = actions.add_parser("check", help="evaluate rules on a catalog table or a local file")
    check.add_argument("file", type=Path, metavar="FILE", help="a DQDL file")
    recommend = actions.add_parser("recommend", help="print rules that a catalog table or a local file meets")
    for action in (check, recommend):
        action.add_argument(
            "data", metavar="DATA", help="database.table, or a Parquet, ORC, CSV or JSON file or folder"
        )
        action.add_argument("--partition-filter", metavar="SQL", help="a condition on a catalog table's partition keys")
        action.add_argument("--memory-limit", metavar="SIZE", help="such as 2GB (default: 1GB)")
        action.add_argument("--delimiter", help="of a local CSV file (default: taken from its header)")
        action.add_argument("--null", action="append", default=[], metavar="TEXT", help="a CSV's marker for NULL")
        add_aws_arguments(action)

    check.add_argument("--reference", action="append", default=[], metavar="ALIAS=DATA", help="a reference table")
    check.add_argument("--min-score", metavar="SHARE", help="the share of rules that must pass (default: all)")
    check.add_argument("--composites", choices=("column", "row"), default="column", help="how and/or are applied")
    check.add_argument("--failed-rows", type=int, default=0, metavar="N", help="print up to N rows that broke a rule")
    check.add_argument("--format", choices=("table", "json"), default="table")


def run(args: argparse.Namespace) -> int:
    actions = {"lint": _lint, "check": _check, "recommend": _recommend}
    with warnings.catch_warnings(action="ignore", category=GluePlusWarning):
        return actions[args.action](args)


def _lint(args: argparse.Namespace) -> int:
    status = 0
    for path in args.files:
        try:
            ruleset = _read(path)
        except InputError as error:
            print(f"glue-plus: {error}", file=sys.stderr)
            status = BAD_INPUT
            continue
        print(f"{path}: {_count(len(ruleset.rules), 'rule')}, {_count(len(ruleset.warnings), 'warning')}")
        if args.explain:
            for rule in ruleset.rules:
                print(f"  {describe(rule)}")
        if args.strict and ruleset.warnings:
            status = max(status, FAILED)
    return status


def _check(args: argparse.Namespace) -> int:
    from airflow_glue_plus.quality import evaluate
    from airflow_glue_plus.quality.emptiness import with_counting_rule, without_counting_rule
    from airflow_glue_plus.quality.gate import to_score
    from airflow_glue_plus.quality.policy import judge
    from airflow_glue_plus.quality.rule_sources import is_dynamic

    ruleset = _read(args.file)
    min_score = to_score(args.min_score)
    data = _data_opener(args)
    from airflow_glue_plus.cli.dq.shown_rows import ShownRows  # only now, as the line above names a missing extra
    from airflow_glue_plus.quality.sources import RowKeeper

    if not ruleset.rules:
        raise InputError(f"{args.file} has only analyzers, so there is nothing to check.")
    for rule in ruleset.rules:
        _refuse_template(str(rule), str(args.file))
    references = _references(ruleset, args.reference)
    if is_dynamic(ruleset):
        print("glue-plus: warning: only a gate has a history, so last() is 0 here.", file=sys.stderr)
    if not 0 <= args.failed_rows <= _MOST_ROWS_SHOWN:
        raise InputError(f"--failed-rows takes 0 to {_MOST_ROWS_SHOWN}, not {args.failed_rows}.")
    primary = _open(data, args.data, args.partition_filter)
    shown = ShownRows()
    tables = {alias: _open(data, name) for alias, name in references.items()}
    tables["primary"] = primary
    report = evaluate(
        with_counting_rule(ruleset),
        tables,
        composites=args.composites,
        memory_limit=args.memory_limit,
        files=lambda path: data.files(path, primary),
        failed_rows=RowKeeper(args.failed_rows, shown.keep) if args.failed_rows else None,
    )
    report = without_counting_rule(report, ruleset)
    report = report.model_copy(update={"table": args.data, "partition_filter": args.partition_filter})
    report = judge(report, min_score)
    print(json.dumps(report.to_dict(), indent=2) if args.format == "json" else report)
    if shown.rows:
        # Beside JSON they go to the terminal alone, as that output may be stored or parsed.
        print(f"\n{shown}", file=sys.stderr if args.format == "json" else sys.stdout)
    return 0 if report.passed else FAILED


def _recommend(args: argparse.Namespace) -> int:
    from airflow_glue_plus.quality.engine.recommend import recommend

    table = _open(_data_opener(args), args.data, args.partition_filter)
    print(recommend(table, memory_limit=args.memory_limit))
    return 0


def _data_opener(args: argparse.Namespace) -> DataOpener:
    with needs_extra("quality", f"glue-plus dq {args.action}"):
        from airflow_glue_plus.cli.dq.data import DataOpener
    return DataOpener(args)


def _open(data: DataOpener, name: str, partition_filter: str | None = None) -> DataSource:
    _refuse_template(name, "The name of the data")
    _refuse_template(partition_filter or "", "--partition-filter")
    return data.open(name, partition_filter)


def _references(ruleset: Ruleset, pairs: list[str]) -> dict[str, str]:
    """Return the data for each alias, from the ``--reference`` arguments. ``database.table`` stands for itself."""
    from airflow_glue_plus.quality.rule_sources import aliases

    names = {alias: alias for alias in aliases(ruleset) if "." in alias}
    for pair in pairs:
        alias, _, name = pair.partition("=")
        if not alias or not name or alias == "primary":
            raise InputError(f"Write --reference as ALIAS=DATA, such as airports=flights.airports, not {pair!r}.")
        names[alias] = name
    given = {alias.lower() for alias in names}
    for alias in aliases(ruleset):
        if alias.lower() not in given:
            raise InputError(f"The rules refer to the table {alias!r}. Add --reference {alias}=DATA.")
    return names


def _read(path: Path) -> Ruleset:
    """Parse a rules file, and print its warnings."""
    ruleset = parse(read_text(path), source=str(path))
    for warning in ruleset.warnings:
        print(f"glue-plus: warning: {path}, {warning}", file=sys.stderr)
    return ruleset


def _refuse_template(text: str, where: str) -> None:
    """Refuse text meant for Airflow. A condition such as ``day = '{{ ds }}'`` would match no row, and so pass."""
    found = _TEMPLATE.search(text)
    if found:
        raise InputError(f"{where} has the template {found[0]}, which only Airflow renders. Put a value in its place.")


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
