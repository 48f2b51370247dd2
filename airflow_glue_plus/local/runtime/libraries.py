"""Puts the script, its extra files and Glue's own modules where the script and its Spark tasks find them."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from airflow_glue_plus.errors import InputError

from . import python_version, storage
from .arguments import listed
from .installer import Installer
from .run import ScriptRun, warn

ON_PATH = Path(__file__).with_name("on-path")
# Of the libraries that only Python shell's analytics set has, those that may be installed here.
ANALYTICS_ONLY = ("awswrangler", "boto3", "numpy", "pandas", "requests", "scipy", "sklearn", "sqlalchemy")


def prepare(run: ScriptRun) -> Path:
    """Fetch and install everything, and return the script's path."""
    folder = run.scratch()
    script = _fetch(run.script_location, folder)
    for url in listed(run, "--extra-files"):
        _fetch(url, Path(run.workdir))
    installer = Installer(run, lambda url: _fetch(url, run.scratch()))
    installer.install_modules()
    libraries = [_fetch(url, folder) for url in listed(run, "--extra-py-files")]
    entries = [folder, Path(run.workdir)]
    if run.command == "pythonshell":
        _install_for_shell(libraries, installer)
    else:  # Spark installs none of them, and imports from the archives themselves
        entries += [library for library in libraries if library.suffix in (".zip", ".egg", ".whl")]
    if listed(run, "--extra-jars"):
        warn("--extra-jars is left out: no jar is loaded here.")
    paths = [str(entry) for entry in (*entries, installer.target, ON_PATH)]
    sys.path[:0] = paths
    # Spark's Python workers are other processes. The last entry finds this package even when it is not installed.
    os.environ["PYTHONPATH"] = os.pathsep.join([*paths, str(Path(__file__).parents[3])])
    installer.warn_of_missing()
    if run.command == "pythonshell":
        _hide_from_shell(run, installer)
    python_version.enforce(run, folder)
    return script


def _install_for_shell(libraries: list[Path], installer: Installer) -> None:
    """Install a Python shell job's wheels. As on AWS, a zip only lies in a folder that is on the Python path."""
    for library in libraries:
        if library.suffix == ".whl":
            installer.install_wheel(library)
        elif library.suffix == ".egg":
            raise InputError(f"A Python shell job takes no egg, such as {library.name}. Give a wheel.")


def _hide_from_shell(run: ScriptRun, installer: Installer) -> None:
    """Keep a Python shell job from the embedded Glue's own packages, which on AWS it has only if it asks for them."""
    hidden = []
    if not any("pyspark" in requirement.name.lower() for requirement in installer.required):
        hidden.append("pyspark")
    # Any requirement may bring the analytics libraries with it.
    if run.arguments.get("library-set") == "none" and not installer.required:
        hidden += ANALYTICS_ONLY
    for name in hidden:
        if PathFinder.find_spec(name, [str(installer.target)]) is None:
            sys.modules[name] = None  # type: ignore[assignment]


def _fetch(url: str, folder: Path) -> Path:
    """Copy a file from S3 into the folder and return the copy. For a prefix, copy its files and return the folder."""
    if not storage.in_s3(url):
        raise FileNotFoundError(f"{url} is not an s3:// URL. Glue takes scripts and libraries from S3 only.")
    if url.endswith("/"):
        for file in storage.files_under(url):
            if not file.url.endswith("/"):
                _fetch(file.url, folder)
        return folder
    target = folder / url.rpartition("/")[2]
    target.write_bytes(storage.read(url))
    return target
