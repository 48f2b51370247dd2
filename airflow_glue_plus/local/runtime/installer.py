"""Stands in for pip, which Glue runs before the script. Wheels are installed, and nothing comes from an index.

What pip or Glue would refuse fails the run. These rules are written apart from the job types' own, so that each can
catch a mistake in the other.
"""

from __future__ import annotations

import re
import shutil
import zipfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from airflow_glue_plus.errors import InputError

from . import storage
from .arguments import listed
from .python_version import python_of
from .run import ScriptRun, unsupported, warn

MODULES = "--additional-python-modules"
OPTIONS = "--python-modules-installer-option"
BEFORE_GLUE_5 = ("3.0", "4.0")


class Installer:
    """Installs one run's modules into the folder ``target``.

    :param fetch: Copies a file from S3, and returns the copy.
    """

    def __init__(self, run: ScriptRun, fetch: Callable[[str], Path]) -> None:
        self._run = run
        self._fetch = fetch
        self._is_shell = run.command == "pythonshell"
        self.target = run.scratch()
        self.required: list[Requirement] = []
        """What pip would have taken from an index."""

    def install_modules(self) -> None:
        """Carry out the run's ``--additional-python-modules``."""
        modules = listed(self._run, MODULES)
        if self._is_shell and any(map(storage.in_s3, modules)):
            raise InputError(f"A Python shell job takes no S3 file in {MODULES}. Put a wheel in --extra-py-files.")
        options = self._run.arguments.get(OPTIONS, "").split()
        if modules and not self._is_shell and {"-r", "--requirement"} & set(options):
            self._read_requirements_file(modules, options)
            return
        for module in modules:
            if not storage.in_s3(module):
                self._require(module)
            elif module.endswith(".whl"):
                self.install_wheel(self._fetch(module))
            elif module.endswith(".gluewheels.zip"):
                self._install_zip_of_wheels(module)
            elif module.endswith(".txt"):
                raise InputError(f"pip takes the requirements file {module} only with -r in {OPTIONS}.")
            else:
                raise unsupported(f"building {module}", "Give a wheel.")

    def install_wheel(self, path: Path) -> None:
        """Unpack a wheel, and note what it requires."""
        self._check_name(path.name)
        unpacked = self._run.scratch()
        try:
            with zipfile.ZipFile(path) as wheel:
                wheel.extractall(unpacked)
        except zipfile.BadZipFile:
            raise InputError(f"pip refuses {path.name}, which is no zip.") from None
        markers = list(unpacked.glob("*.dist-info/WHEEL"))
        if len(markers) != 1:
            raise InputError(f"pip refuses {path.name}, as a wheel must have one .dist-info/WHEEL.")
        for requirement in metadata.Distribution.at(markers[0].parent).requires or ():
            self._require(requirement)
        for folder in (unpacked, *unpacked.glob("*.data/purelib"), *unpacked.glob("*.data/platlib")):
            shutil.copytree(folder, self.target, dirs_exist_ok=True)

    def warn_of_missing(self) -> None:
        """Warn of each requirement that is not met. ``target`` must be on the Python path by now."""
        for requirement in self.required:
            found = next(iter(metadata.distributions(name=requirement.name)), None)
            if found is None:
                warn(f"'{requirement}' is not installed beside the embedded Glue, which installs only wheels itself.")
            elif not requirement.specifier.contains(found.version, prereleases=True):
                warn(f"The job asks for '{requirement}', but runs with version {found.version} here.")

    def _read_requirements_file(self, modules: list[str], options: list[str]) -> None:
        self._check_is_glue_5("a requirements file")
        if len(modules) > 1 or not storage.in_s3(modules[0]) or options[-1] not in ("-r", "--requirement"):
            raise InputError(f"-r must be last in {OPTIONS}, and {MODULES} must be one requirements file in S3.")
        text = self._fetch(modules[0]).read_text(encoding="utf-8-sig")
        for whole_line in text.replace("\\\n", "").splitlines():
            line = re.sub(r"(^|\s)#.*", "", whole_line).strip()
            if re.match(r"(-[rce]|--requirement|--constraint|--editable)", line) and "://" not in line:
                raise InputError(f"{modules[0]} names another file, but Glue copies only that one: {line}")
            self._require(line)

    def _install_zip_of_wheels(self, url: str) -> None:
        self._check_is_glue_5("a zip of wheels")
        unpacked = self._run.scratch()
        with zipfile.ZipFile(self._fetch(url)) as bundle:
            bundle.extractall(unpacked)
        for wheel in sorted(unpacked.rglob("*.whl")):
            self.install_wheel(wheel)

    def _require(self, item: str) -> None:
        text = re.split(r"(?:^|\s)-", item)[0].strip()  # options of pip may follow
        if not text or re.match(r"[\w+]+://", text):
            return
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            requirement = None
        if requirement is None or requirement.name.endswith((".whl", ".txt", ".zip")):
            raise InputError(f"pip cannot install {text!r}. It is no requirement, and Glue takes files from S3 only.")
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            self.required.append(requirement)

    def _check_is_glue_5(self, what: str) -> None:
        if self._run.glue_version in BEFORE_GLUE_5:
            raise InputError(f"Glue takes {what} only from version 5.0, and the job has {self._run.glue_version}.")

    def _check_name(self, name: str) -> None:
        """Refuse a wheel whose name is malformed, or says that it is not for the job's Python on Linux."""
        try:
            tags = parse_wheel_filename(name)[3]
        except InvalidWheelFilename:
            raise InputError(f"pip refuses {name}, which is not a valid name for a wheel.") from None
        python = python_of(self._run)
        if python is None:
            return
        interpreter = f"cp{python[0]}{python[1]}"
        platforms = ["any", *(tag.platform for tag in tags if tag.platform.startswith(("linux", "manylinux")))]
        abis = [interpreter, f"{interpreter}m"]  # the m was dropped in Python 3.8
        if tags.isdisjoint([*cpython_tags(python, abis, platforms), *compatible_tags(python, interpreter, platforms)]):
            raise InputError(f"pip refuses {name}, which is not for the job's Python {python[0]}.{python[1]} on Linux.")
