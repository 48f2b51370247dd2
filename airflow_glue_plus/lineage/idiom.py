"""How a call that reads or writes is described, and how calls are matched to descriptions.

The built-in descriptions are in ``io.idioms``, and ``extract`` takes more from the user.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple, get_args

from airflow_glue_plus.errors import InputError

Action = Literal["read", "write", "sql", "open", "set", "list", "copy", "download", "upload", "merge", "ignore"]


@dataclass(frozen=True)
class Idiom:
    """A call that touches a dataset: ``Idiom("acme.io.save", "write", "df=frame db=database name=table", "glue")``.

    :param call: The end of the call's dotted name, leaving out the parentheses of a chain. ``|`` separates other
        spellings of one part, and any part but the last may hold ``*``.
    :param action: ``read`` and ``write`` do that; ``sql`` runs the query; ``open`` returns an object that remembers
        its arguments for later calls, and ``set`` adds to those. ``ignore`` says that a module, class or function
        touches no dataset; ``call`` is then its whole dotted name, and covers all that lies below it.
    :param parameters: The parameters in order. ``name=role`` says what a parameter means where its name does not.
    :param platform: The platform, where the call itself decides it.
    """

    call: str
    action: Action
    parameters: str = ""
    platform: str | None = None

    def __post_init__(self) -> None:
        if self.action not in get_args(Action):
            raise InputError(f"An idiom has no action {self.action!r}. Choose one of: {', '.join(get_args(Action))}.")
        if not re.fullmatch(r"([\w*|]+\.)*[\w|]+", self.call):
            raise InputError(f"An idiom's call is a dotted name such as 'acme.io.save', and {self.call!r} is not.")

    def roles(self) -> dict[str, str]:
        """Return the role of each parameter, in order."""
        roles = {}
        for parameter in self.parameters.replace(",", " ").split():
            name, _, role = parameter.partition("=")
            roles[name] = role or name
        return roles


class _Candidate(NamedTuple):
    """An idiom, with the patterns that each part of a call before its last may match."""

    idiom: Idiom
    owner_patterns: list[list[str]]

    def matches(self, owners: Sequence[str]) -> bool:
        """Tell whether the parts of a call before its last end as the idiom says, in any case."""
        extra = len(owners) - len(self.owner_patterns)
        if extra < 0:
            return False
        for owner, patterns in zip(owners[extra:], self.owner_patterns, strict=True):
            if not any(fnmatchcase(owner.lower(), pattern) for pattern in patterns):
                return False
        return True


class IdiomTable:
    """Finds the idiom for a call. Of two that match, the earlier wins."""

    def __init__(self, idioms: Iterable[Idiom]) -> None:
        self._by_last_part: dict[str, list[_Candidate]] = {}
        self._ignored: list[_Candidate] = []
        for idiom in idioms:
            if idiom.action == "ignore":
                self._ignored.append(_Candidate(idiom, [part.lower().split("|") for part in idiom.call.split(".")]))
                continue
            *owners, last_part = idiom.call.split(".")
            candidate = _Candidate(idiom, [owner.lower().split("|") for owner in owners])
            for name in last_part.split("|"):
                self._by_last_part.setdefault(name, []).append(candidate)

    def ignores(self, origin: Sequence[str]) -> bool:
        """Tell whether a dotted name, given as its parts, starts with one that is said to touch no dataset."""
        return any(ignored.matches(origin[: len(ignored.owner_patterns)]) for ignored in self._ignored)

    def match(self, path: Sequence[str]) -> Idiom | None:
        """Return the idiom for a call such as ``("spark", "read", "csv")``, if there is one."""
        if not path:
            return None
        for candidate in self._by_last_part.get(path[-1], ()):
            if candidate.matches(path[:-1]):
                return candidate.idiom
        return None
