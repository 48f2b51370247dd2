"""What a run gets from outside its script and builds names from: files, a workflow's properties, a list of tables.

Nothing is fetched while a script is followed. ``Fetched`` only notes what the script asks for, and the value is unknown
because of, say, "the file s3://conf/tables.json". If a dataset's name turns out to depend on that, the file is fetched
and the script is followed again. So a file of data, from which no name is made, is never read.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage.documents import check_file_name, safe_text
from airflow_glue_plus.lineage.model import Dataset, Unresolved
from airflow_glue_plus.lineage.values.holes import hole, reason_in_hole

MAX_FETCHES = 50
#: How often a script is followed again, which is how many files may lead to one another.
MAX_ROUNDS = 5
MAX_LISTED = 500


@dataclass(frozen=True)
class FileRequest:
    """A file in S3, or one that is shipped with the job, by as much of the end of its path as is known."""

    location: str

    def __str__(self) -> str:
        return f"the file {self.location}"


@dataclass(frozen=True)
class PropertiesRequest:
    """The properties of a workflow's run. Without a run, its defaults."""

    workflow: str
    run_id: str | None

    def __str__(self) -> str:
        return "the workflow's run properties"


@dataclass(frozen=True)
class ListingRequest:
    """The names of a database's tables that match Glue's ``Expression``. Without a database, those of all databases."""

    database: str | None
    expression: str | None = None

    def __str__(self) -> str:
        return f"the list of the tables of {self.database}" if self.database else "the list of the databases"


Request = FileRequest | PropertiesRequest | ListingRequest


class Fetcher(Protocol):
    """Gets what a script asks for. A method raises an ``InputError`` that says why if it cannot."""

    def file(self, request: FileRequest) -> bytes: ...

    def properties(self, request: PropertiesRequest) -> Mapping[str, str]: ...

    def listing(self, request: ListingRequest) -> Iterable[tuple[str, str]]:
        """Return each name with its location, which is empty if it has none."""


def shipped_file(wanted: str, paths: Iterable[str]) -> str:
    """Return the one of a job's files that a script means by a local path: the one that ends most like it."""

    def shared_ending(path: str) -> int:
        pairs = zip(reversed(path.split("/")), reversed(wanted.split("/")), strict=False)
        length = 0
        for ours, theirs in pairs:
            if ours != theirs:
                break
            length += 1
        return length

    lengths = {path: shared_ending(path) for path in paths}
    longest = max(lengths.values(), default=0)
    if not longest:
        raise InputError("It is not among the job's files.")
    best = [path for path, length in lengths.items() if length == longest]
    if len(best) > 1:
        raise InputError("Several of the job's files have that name.")
    return best[0]


@dataclass
class Fetched:
    """The answers so far, which are kept from one reading of a script to the next.

    :param given_files: Contents by S3 URI or local path, which go before the fetcher.
    """

    fetcher: Fetcher | None = None
    given_files: Mapping[str, str | bytes] = field(default_factory=dict)
    #: Why each request has no answer.
    refusals: dict[Request, str] = field(default_factory=dict)
    #: The workflow properties that the script sets, whose fetched values may be newer than those that it read.
    changed_properties: set[str] = field(default_factory=set)
    _answers: dict[Request, Any] = field(default_factory=dict)
    #: The line at which each request was first made.
    _lines: dict[Request, int] = field(default_factory=dict)
    _is_outdated: bool = False

    def answer(self, request: Request, line: int) -> Any:
        """Return a file's text, the properties, or locations by name. If they are not at hand, note the request."""
        self._lines.setdefault(request, line)
        return self._answers.get(request)

    def line_of(self, request: Request) -> int:
        return self._lines[request]

    def note_changed_property(self, name: str) -> None:
        if name not in self.changed_properties:
            self.changed_properties.add(name)
            self._is_outdated = True

    def update(self, gaps: Iterable[Unresolved], outputs: Iterable[Dataset]) -> bool:
        """Fetch what the gaps depend on, and drop what the script changes. Return whether to follow it again."""
        is_outdated = self._is_outdated
        self._is_outdated = False
        written = list(outputs)
        reasons = "\n".join(gap.reason for gap in gaps)
        for request in self._lines:
            if request in self.refusals:
                continue
            if request in self._answers:
                if _is_changed_by(written, request, self._answers[request]):
                    del self._answers[request]
                    self.refusals[request] = _CHANGED_BY_SCRIPT
                    is_outdated = True
            elif str(request) in reasons or reason_in_hole(hole(str(request))) in reasons:  # A hole cuts it short.
                is_outdated |= self._try_to_fetch(request)
        return is_outdated

    def _try_to_fetch(self, request: Request) -> bool:
        try:
            if len(self._answers) + len(self.refusals) >= MAX_FETCHES:
                raise InputError(f"No more than {MAX_FETCHES} things are fetched for one script.")
            answer = self._fetch(request)
        except InputError as error:
            self.refusals[request] = str(error)
            return False
        if answer is not None:
            self._answers[request] = answer
        return answer is not None

    def _fetch(self, request: Request) -> Any:
        """Return the answer, or None if there is nobody to ask."""
        if isinstance(request, FileRequest):
            return self._fetch_file(request)
        if self.fetcher is None:
            return None
        if isinstance(request, PropertiesRequest):
            return dict(self.fetcher.properties(request))
        locations = dict(islice(self.fetcher.listing(request), MAX_LISTED + 1))
        if len(locations) > MAX_LISTED:
            raise InputError(f"It has more than {MAX_LISTED} entries.")
        return locations

    def _fetch_file(self, request: FileRequest) -> str | None:
        location = request.location
        if self.fetcher is None and not self.given_files:
            return None
        check_file_name(location)
        if location in self.given_files:
            return safe_text(location, self.given_files[location])
        if self.fetcher:
            return safe_text(location, self.fetcher.file(request))
        if "://" in location:
            return None
        local_paths = [path for path in self.given_files if "://" not in path]
        return safe_text(location, self.given_files[shipped_file(location, local_paths)])


_CHANGED_BY_SCRIPT = "The script changes it, so a run may have met another content."


def _is_changed_by(outputs: list[Dataset], request: Request, answer: Any) -> bool:
    """Tell whether a script with these outputs overwrites the file, or adds a table to the list."""
    if isinstance(request, FileRequest):
        return any(str(output) == request.location for output in outputs)
    if isinstance(request, ListingRequest) and request.database and not request.expression:
        for output in outputs:
            database, _, table = output.name.lower().partition(".")
            if output.platform == "glue" and database == request.database.lower() and table not in answer:
                return True
    return False
