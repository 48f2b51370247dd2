"""Packing a package's folder into the archive that a type of job imports from.

An archive's bytes depend only on the files' names and contents, so that an unchanged package changes no job. That is
also why nothing is compressed: each version of zlib does that in its own way.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import unicodedata
import zipfile
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from airflow_glue_plus.aws.deployment.local_files import cannot_read, check_no_login, read_local_file
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.libraries.entries import Package, Packing

MAX_ENTRIES = 10_000
MAX_MEGABYTES = 200
RAY_TOP_FOLDER = "ray-modules/"  # no package can have this name
_LEFT_OUT = (".*", "__pycache__", "*.py[co]", "*.egg-info", "*~", "#*#", "__MACOSX", "Thumbs.db", "desktop.ini")
_PROJECT_FILES = {"pyproject.toml", "setup.py", "setup.cfg"}
_UNIX = 3
_FILE_ATTRIBUTES = 0o100644 << 16
_FOLDER_ATTRIBUTES = 0o40755 << 16 | 0x10


def pack(package: Package, folder: Path) -> bytes:
    """Return the archive of a package whose path, if it is relative, starts at the folder."""
    path = folder / package.path
    is_one_module = path.suffix == ".py"
    files = {path.name: read_local_file(path)} if is_one_module else package_files(path)
    for name in files:
        if package.packing is Packing.ZIP and name.endswith((".so", ".pyd")):
            raise InputError(
                f"{path} holds compiled code, {name}, which Spark cannot import from a zip. "
                "Build a wheel for Linux, and put it in python_modules."
            )
    return pack_files(package, files)


def pack_files(package: Package, files: Mapping[str, bytes]) -> bytes:
    """Return the archive of a package that has these files."""
    if package.packing is Packing.WHEEL:
        return archive({**files, **_wheel_metadata(package.distribution, files)})
    if package.packing is Packing.RAY_ZIP:
        files = {RAY_TOP_FOLDER + name: content for name, content in files.items()}
    return archive(_with_folders(files))


def package_files(folder: Path) -> dict[str, bytes]:
    """Return a package's files by names such as ``acme/io.py``, without hidden files and caches."""
    try:
        # Resolved once, so that all files are of one commit even if git-sync moves its link meanwhile.
        root = Path(os.path.realpath(folder, strict=True))
        if not root.is_dir():
            raise InputError(f"{folder} is neither a package's folder nor a file that ends in .py, .zip or .whl.")
        paths = dict(_walk(root, folder))
        size = sum(path.stat().st_size for path in paths.values())
    except OSError as error:
        raise cannot_read(error.filename or folder, error) from None
    if size > MAX_MEGABYTES * 2**20:
        raise InputError(f"{folder} holds over {MAX_MEGABYTES} MB, the most for a package. Keep large data in S3.")
    if not any(name.endswith(".py") for name in paths):
        raise InputError(f"{folder} holds no Python file, so it is no package.")
    if "__init__.py" not in paths and _PROJECT_FILES & paths.keys():
        raise InputError(
            f"{folder} is a project, not a package. Name the package's folder inside it, or build a wheel and put "
            "that in python_modules."
        )
    files = {}
    for name, path in paths.items():
        content = read_local_file(path)
        check_no_login(folder / name, content)
        files[f"{folder.name}/{name}"] = content
    return files


def archive(files: Mapping[str, bytes]) -> bytes:
    """Return a zip of the files, with nothing in it of the time or the machine. A name that ends in / is a folder."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_STORED) as packed:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system = _UNIX
            entry.external_attr = _FOLDER_ATTRIBUTES if entry.is_dir() else _FILE_ATTRIBUTES
            packed.writestr(entry, files[name])
    return content.getvalue()


def _walk(root: Path, shown_root: Path) -> Iterator[tuple[str, Path]]:
    """Yield the name within the package, and the real path, of each file. ``shown_root`` is for errors."""
    # Each folder that is still to be listed: its name in the package, and the real folders that lead to it.
    waiting: list[tuple[PurePosixPath, tuple[Path, ...]]] = [(PurePosixPath(), (root,))]
    count = 0
    while waiting:
        parent, trail = waiting.pop()
        for path in sorted(trail[-1].iterdir()):
            if _is_left_out(path.name):
                continue
            count += 1
            if count > MAX_ENTRIES:
                raise InputError(
                    f"{shown_root} holds over {MAX_ENTRIES:,} files and folders, the most for a package. "
                    "Put other people's libraries in python_modules."
                )
            # macOS may give an é as two characters, where Linux gives one.
            name = parent / unicodedata.normalize("NFC", path.name)
            if not path.name.isprintable() or "\\" in path.name:
                raise InputError(f"{shown_root} holds {str(name)!r}, a name that an archive cannot keep. Rename it.")
            real = _link_target(path, trail, shown_root / name) if path.is_symlink() else path
            if real.is_dir():
                waiting.append((name, (*trail, real)))
            else:
                yield str(name), real


def _link_target(link: Path, trail: tuple[Path, ...], shown: Path) -> Path:
    """Return what a symbolic link leads to. Only what is in the package anyway may be uploaded through one."""
    root = trail[0]
    try:
        target = Path(os.path.realpath(link, strict=True))
    except OSError as error:
        raise InputError(f"the link {shown} is broken: {error.strerror}. Mend it or remove it.") from None
    if not target.is_relative_to(root):
        raise InputError(
            f"the link {shown} leads out of the package, to {target}. Copy that into the package, or list it in "
            "extra_python_files itself."
        )
    if any(folder.is_relative_to(target) for folder in trail):
        raise InputError(f"the link {shown} leads to a folder that holds it, which makes a loop. Remove it.")
    # Kubernetes mounts each file of a ConfigMap as a link into a folder whose name starts with two dots.
    if any(part.startswith(".") and not part.startswith("..") for part in target.relative_to(root).parts):
        raise InputError(f"the link {shown} leads to {target}, which is hidden and so is not uploaded. Remove it.")
    return target


def _is_left_out(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _LEFT_OUT)


def _with_folders(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Add an entry for each folder. Without one, Python finds no package in a zip that lacks an ``__init__.py``."""
    folders = {f"{folder}/" for name in files for folder in PurePosixPath(name).parents[:-1]}
    return {**files, **dict.fromkeys(folders, b"")}


def _wheel_metadata(distribution: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files that make a wheel of a package. It requires nothing, so pip needs no network for it."""
    folder = f"{distribution}-0.dist-info"
    metadata = {
        f"{folder}/METADATA": f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 0\n".encode(),
        f"{folder}/WHEEL": b"Wheel-Version: 1.0\nGenerator: glue-plus\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    for name, content in sorted({**files, **metadata}.items()):
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        rows.writerow([name, f"sha256={digest}", len(content)])
    rows.writerow([f"{folder}/RECORD", "", ""])
    return metadata | {f"{folder}/RECORD": record.getvalue().encode()}
