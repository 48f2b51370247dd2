"""``glue-plus lineage``: what scripts or jobs read and write."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from airflow_glue_plus.cli.aws import add_aws_arguments, connect
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage import Idiom, Lineage, extract, render
from airflow_glue_plus.lineage.render import FORMATS

LANGUAGES_BY_SUFFIX = {".py": "python", ".scala": "scala"}
#: The file system refuses even to look for a longer name.
_MAX_FILE_NAME_LENGTH = 255


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SCRIPT|JOB", help="a script file, or the name of a Glue job")
    parser.add_argument(
        "--arg", action="append", default=[], metavar="NAME=VALUE", help="an argument of the run; may be repeated"
    )
    parser.add_argument("--format", choices=FORMATS, default="tree")
    parser.add_argument(
        "--language",
        choices=LANGUAGES_BY_SUFFIX.values(),
        help="of a script file (default: by its suffix, else python)",
    )
    parser.add_argument(
        "--py-files", action="append", default=[], metavar="PATH", help="a .py, .zip or .whl file that a script imports"
    )
    parser.add_argument(
        "--file",
        action="append",
        default=[],
        metavar="[S3_URI=]PATH",
        help="a SQL, JSON or YAML file that a script opens, or a copy of one that it gets from S3",
    )
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="MODULE", help="a module or function that touches no dataset"
    )
    parser.add_argument(
        "--input", action="append", default=[], metavar="DATASET", help="declare an input: s3://b/key, glue:db.table"
    )
    parser.add_argument("--output", action="append", default=[], metavar="DATASET", help="declare an output")
    parser.add_argument("--strict", action="store_true", help="exit with 1 if anything is unresolved or was not read")
    add_aws_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Print the lineage of each script or job, and return the exit code."""
    arguments = dict(map(parse_argument, args.arg))
    lineages = {}
    for source in args.sources:
        if _is_file(source):
            lineages[source] = _lineage_of_script(source, arguments, args)
        else:
            lineages[source] = _lineage_of_job(source, arguments, args)

    if len(lineages) == 1:
        name = args.sources[0]
        _print(render(lineages[name], args.format, name=name))
    else:
        _print(render(lineages, args.format))
    if args.strict and not all(lineage.complete for lineage in lineages.values()):
        return 1
    return 0


def _print(text: str) -> None:
    """Print text, with "?" for what the terminal's encoding lacks, such as the lines of the tree."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))


def parse_argument(text: str) -> tuple[str, str]:
    """Return ``("--day", "monday")`` for ``day=monday``."""
    name, equals, value = text.partition("=")
    if not (equals and name.strip("-")):
        raise InputError("Write each --arg as NAME=VALUE, such as --arg day=2026-01-01.")
    return f"--{name.lstrip('-')}", value


def _is_file(source: str) -> bool:
    """Tell a file from a job's name. What looks like a path counts, so that a mistyped one causes no call to AWS."""
    if Path(source).suffix.lower() in LANGUAGES_BY_SUFFIX or "/" in source:
        return True
    return Path(source[:_MAX_FILE_NAME_LENGTH]).is_file()


def _read(path: str) -> bytes:
    if "://" in path:
        raise InputError(f"{path} is not a local file. Give the name of its job instead, or download it.")
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _lineage_of_script(path: str, arguments: dict[str, str], args: argparse.Namespace) -> Lineage:
    modules: dict[str, str | bytes] = {}
    files: dict[str, str | bytes] = {}
    for extra_files in args.py_files:
        from airflow_glue_plus.discovery.job_sources import documents_in, modules_in

        for extra_file in extra_files.split(","):
            content = _read(extra_file)
            modules |= modules_in(extra_file, content)
            files |= documents_in(extra_file, content)
    for given in args.file:
        if given.startswith("s3://") and "=" in given:
            uri, _, copy = given.rpartition("=")
            files[uri] = _read(copy)
        else:
            files[Path(given).as_posix()] = _read(given)
    language = args.language or LANGUAGES_BY_SUFFIX.get(Path(path).suffix.lower(), "python")
    return extract(_read(path), language, arguments or None, modules=modules, files=files, **_declared(args))


def _declared(args: argparse.Namespace) -> dict[str, Any]:
    """Return what the user says of a script's datasets and calls."""
    return {"inputs": args.input, "outputs": args.output, "idioms": [Idiom(name, "ignore") for name in args.ignore]}


def _lineage_of_job(name: str, arguments: dict[str, str], args: argparse.Namespace) -> Lineage:
    from airflow_glue_plus.discovery.job_lineage import job_lineage

    if args.language or args.py_files or args.file:
        raise InputError(
            f"{name} is not a file, and a job has its own language and extra files. Leave those options out."
        )
    return job_lineage(connect(args), name, arguments, **_declared(args)).lineage
