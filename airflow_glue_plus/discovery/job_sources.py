"""Reading a job's script and the Python modules that are shipped with it."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from airflow_glue_plus.aws.client.calls import Aws
from airflow_glue_plus.aws.deployment.packages import RAY_TOP_FOLDER, archive, package_files
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.jobs.libraries.entries import is_package_folder, is_wheel
from airflow_glue_plus.lineage.documents import FILE_SUFFIXES
from airflow_glue_plus.paths.s3 import S3Uri, has_s3_scheme

MAX_MEGABYTES = 20
MAX_BYTES = MAX_MEGABYTES * 2**20
_ARCHIVES = (".zip", ".whl", ".egg")


def read_file(aws: Aws, location: str, folder: Path | None, max_bytes: int = MAX_BYTES) -> bytes:
    """Return the content of a script or a library. That of a package's folder is a zip of the files that count.

    :param folder: Where a relative path starts. Only a described job has one. A job that was read from Glue must not
        be able to name a file on this machine.
    """
    if has_s3_scheme(location):
        return aws.call(lambda: _download(aws, location, max_bytes), location, "s3")
    if folder is None:
        raise InputError(f"{location!r} is not an s3:// URI.")
    path = folder / location
    try:
        if is_package_folder(location) and path.is_dir():
            files = package_files(path)
            return archive({name: files[name] for name in files if name.lower().endswith((".py", *FILE_SUFFIXES))})
        _check_size(location, path.stat().st_size, max_bytes)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _download(aws: Aws, location: str, max_bytes: int) -> bytes:
    bucket, key = S3Uri.parse(location)
    reply = aws.s3.get_object(Bucket=bucket, Key=key)
    with closing(reply["Body"]) as body:
        _check_size(location, reply["ContentLength"], max_bytes)
        return body.read()


def _check_size(location: str, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise InputError(f"{location} is over {max_bytes // 2**20} MB, so it is not read for lineage.")


def _listed(arguments: Mapping[str, str], name: str) -> list[str]:
    return [item.strip() for item in arguments.get(name, "").split(",")]


def extra_files(arguments: Mapping[str, str]) -> list[str]:
    """Return the locations of the SQL, JSON and YAML files that Glue puts beside the script."""
    files = [*_listed(arguments, "--extra-files"), *_listed(arguments, "--extra-py-files")]
    return [file for file in files if file.lower().endswith(FILE_SUFFIXES)]


def module_files(arguments: Mapping[str, str]) -> list[str]:
    """Return the locations of the job's own Python code, other than its script."""
    listed = partial(_listed, arguments)
    # That argument also names packages of PyPI, which are not the job's own code.
    wheels = [item for item in listed("--additional-python-modules") if "s3://" in item or is_wheel(item)]
    files = [*listed("--extra-py-files"), *listed("--s3-py-modules"), *wheels]
    return [file for file in files if file.endswith((".py", *_ARCHIVES)) or is_package_folder(file)]


def modules_in(location: str, content: bytes) -> dict[str, bytes]:
    """Return the modules of a file by their paths: itself, or the Python files of an archive."""
    if not location.endswith(_ARCHIVES) and not zipfile.is_zipfile(io.BytesIO(content)):
        return {location.rpartition("/")[2]: content}
    return _members(location, content, (".py",))


def documents_in(location: str, content: bytes) -> dict[str, bytes]:
    """Return the SQL, JSON and YAML files of an archive by their paths. Any other file has none."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return {}
    return _members(location, content, FILE_SUFFIXES)


def _members(location: str, content: bytes, suffixes: tuple[str, ...]) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            members = [member for member in packed.infolist() if member.filename.lower().endswith(suffixes)]
            if sum(member.file_size for member in members) <= MAX_BYTES:
                return {member.filename.removeprefix(RAY_TOP_FOLDER): packed.read(member) for member in members}
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{location} is not an archive that can be read: {error}.") from None
    raise InputError(f"{location} holds over {MAX_MEGABYTES} MB of code, so it is not read for lineage.")
