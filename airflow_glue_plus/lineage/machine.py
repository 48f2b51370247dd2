"""The state of the interpreter, and how it follows a branch that it can't decide.

Everything that models a library is handed a ``Machine``. Through it, it records findings and calls back into the
script. ``interpreter.core.Interpreter`` fills in the abstract methods, which lets the models lie below it.

For ``if unknown: table = "a"`` and ``else: table = "b"``, ``fork`` follows the first side while a journal notes what is
overwritten. It undoes those changes, follows the second side, and then gives ``table`` a ``Choice`` of both values.
"""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple, get_args

from airflow_glue_plus.lineage.datasets.findings import Findings
from airflow_glue_plus.lineage.idiom import IdiomTable
from airflow_glue_plus.lineage.values.choices import choose, compatible
from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.kinds import (
    ALWAYS,
    MAX_CHOICES,
    Alternative,
    Choice,
    Guard,
    Items,
    Unknown,
    Value,
    VariableScope,
)

#: The budget for one script. A step is about the work of evaluating one small expression.
MAX_STEPS = 1_000_000
_ITEMS_PER_STEP = 100
#: Stands for a variable or entry that doesn't exist, where None is a value like any other.
MISSING = object()

JumpKind = Literal["continue", "break", "return", "raise", "exit"]
#: From the one that skips the least of the script to the one that skips the most.
_JUMPS_BY_REACH: tuple[JumpKind, ...] = get_args(JumpKind)


class OutOfSteps(Exception):
    """The budget for the whole script is spent."""


class Jump(Exception):
    """Control leaves a block of the script early."""

    def __init__(self, kind: JumpKind) -> None:
        self.kind = kind

    @property
    def ends_run(self) -> bool:
        """Whether the run is over unless something catches it."""
        return self.kind in ("raise", "exit")


@dataclass
class ActiveCall:
    """A function of the script that is being followed."""

    node: ast.AST
    #: How many undecided branches were open when it was called.
    depth: int
    args: list[Value]
    #: Whether a call of the same function below it was not followed.
    was_cut_short: bool = False


class Combination(NamedTuple):
    """One value from each of several choices, with the condition under which a run has them together."""

    guard: Guard
    values: list[Value]


class _Overwritten(NamedTuple):
    """What an entry of a dict held before a branch changed it."""

    names: dict[Value, Value]
    key: Value
    before: Value


#: An entry of a dict, as the dict's id and the key. Variables and attributes are entries of dicts too.
_Slot = tuple[int, Value]
_Journal = dict[_Slot, _Overwritten]


class _FollowedSide(NamedTuple):
    """How one side of a branch ended."""

    guard: Guard
    result: Value
    jump: Jump | None
    journal: _Journal
    final_values: dict[_Slot, Value]


@dataclass
class _AttemptedEntry:
    """An entry of a dict that the body of a ``try`` has changed."""

    names: dict[Value, Value]
    key: Value
    #: ``Machine.fallible_calls`` when it got its present value.
    calls_at_write: int
    #: The earlier values that it held while a call may have failed.
    at_failures: list[Value] = field(default_factory=list)


@dataclass
class Attempt:
    """What the body of a ``try`` has changed so far. A handler may see the state before any of those changes."""

    calls_at_start: int
    entries: dict[_Slot, _AttemptedEntry] = field(default_factory=dict)
    #: By their ids, the lists that it changed after a call that may fail.
    lists: dict[int, Items] = field(default_factory=dict)

    def note_write(self, names: dict[Value, Value], key: Value, fallible_calls: int) -> None:
        """Keep an entry's value, which is about to be replaced, if a handler could see it."""
        old = names.get(key, MISSING)
        if isinstance(old, Frame):  # Every step of a pipeline would merge into it, and give edges that no write has.
            self.entries.pop((id(names), key), None)
            return
        entry = self.entries.setdefault((id(names), key), _AttemptedEntry(names, key, self.calls_at_start))
        if old is not MISSING and entry.calls_at_write != fallible_calls:
            entry.at_failures.append(old)
        entry.calls_at_write = fallible_calls


class Machine(ABC):
    """What is known at the current point of the script."""

    def __init__(
        self, findings: Findings, idioms: IdiomTable, user_idioms: IdiomTable, arguments: Mapping[str, str] | None
    ) -> None:
        self.findings = findings
        self.idioms = idioms
        #: Those of the idioms that the user gave. Unlike the built-in ones, they vouch for unknown code.
        self.user_idioms = user_idioms
        #: The modules whose source is not at hand, with the line that first imports each.
        self.unknown_imports: dict[str, int] = {}
        #: None when the run's arguments are not known, which differs from there being none.
        self.arguments = arguments
        self.scope = VariableScope({"__name__": "__main__"})
        self.calls: list[ActiveCall] = []
        #: The condition under which a run gets here.
        self.guard: Guard = ALWAYS
        #: Counts the calls so far that may fail. A ``try`` without any has no use for its handlers.
        self.fallible_calls = 0
        #: Temporary views and tables, by name in lower case.
        self.views: dict[str, Value] = {}
        #: The Spark session's current database. It is in a dict so that a branch can take a ``USE`` back.
        self.session: dict[str, Value] = {"database": "default"}
        #: The rows that the script has put in local files, by path.
        self.local_files: dict[str, Frame] = {}
        #: The statements of the script that have been followed.
        self.followed: set[ast.stmt] = set()
        self._steps_left = MAX_STEPS
        self._branch_numbers = count()
        self._journals: list[_Journal] = []
        self._attempts: list[Attempt] = []

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value:
        """Return the value of an expression."""

    @abstractmethod
    def execute(self, body: Sequence[ast.stmt]) -> None:
        """Follow statements."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None:
        """Follow ``target = value``."""

    @abstractmethod
    def call(self, function: Value, args: Sequence[Value] = (), kwargs: Mapping[str, Value] | None = None) -> Value:
        """Follow a call of any value, and return its result."""

    @abstractmethod
    def attribute(self, value: Value, name: str, called: bool = False) -> Value:
        """Return ``value.name``. ``called`` tells the method ``df.count()`` from the column ``df.count``."""

    @abstractmethod
    def module(self, name: str) -> Value:
        """Return what importing a module gives."""

    @property
    def depth(self) -> int:
        """How many undecided branches are open."""
        return len(self._journals)

    def spend(self, steps: int = 1) -> None:
        """Count work against the budget, so that no script takes endless time."""
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OutOfSteps

    def spend_on(self, value: Value) -> None:
        """Count the work of building or searching a long string or list."""
        if isinstance(value, str | list | tuple):
            self.spend(len(value) // _ITEMS_PER_STEP)

    @contextmanager
    def inside(self, scope: VariableScope) -> Iterator[None]:
        """Make a scope the current one for a while."""
        outer = self.scope
        self.scope = scope
        try:
            yield
        finally:
            self.scope = outer

    @contextmanager
    def attempt(self) -> Iterator[Attempt]:
        """Note for a while what is changed, as the body of a ``try`` is followed."""
        self._attempts.append(Attempt(self.fallible_calls))
        try:
            yield self._attempts[-1]
        finally:
            self._attempts.pop()

    def note_list_change(self, items: Items) -> None:
        """Note that a list is changed at this point, which a run may never reach."""
        if self.depth > items.depth:
            items.loose = True
        for attempt in self._attempts:
            if attempt.calls_at_start != self.fallible_calls:
                attempt.lists[id(items)] = items

    def store(self, names: dict[Value, Value], key: Value, value: Value) -> None:
        """Set an entry, or delete it if the value is ``MISSING``, in a way that a branch can take back."""
        for attempt in self._attempts:
            attempt.note_write(names, key, self.fallible_calls)
        if self._journals:
            self._journals[-1].setdefault((id(names), key), _Overwritten(names, key, names.get(key, MISSING)))
        _set_entry(names, key, value)

    def fork(self, *sides: Callable[[], Value], guards: Sequence[Guard] = ()) -> Value:
        """Follow each side from the same state. Afterwards a variable may hold what any side left in it.

        :param guards: For each side, what taking it says about earlier branches.
        :return: A value that stands for the results of all sides.
        """
        branch = next(self._branch_numbers)
        followed = []
        for number, side in enumerate(sides):
            guard = frozenset({(branch, number)})
            if guards:
                guard |= guards[number]
            followed.append(self._follow_and_undo(side, guard))
        self._merge([side for side in followed if not (side.jump and side.jump.ends_run)])

        results = [Alternative(side.guard, side.result) for side in followed if not side.jump]
        if results:
            return choose(results)
        # Every side jumped. Taking the shortest jump leaves the most of the script to follow.
        kinds = [side.jump.kind for side in followed if side.jump]
        raise Jump(min(kinds, key=_JUMPS_BY_REACH.index))

    def _follow_and_undo(self, side: Callable[[], Value], guard: Guard) -> _FollowedSide:
        outer_guard = self.guard
        journal: _Journal = {}
        result = jump = None
        self.guard = outer_guard | guard
        self._journals.append(journal)
        try:
            result = side()
        except Jump as taken:
            jump = taken
        finally:
            self.guard = outer_guard
            self._journals.pop()
        final_values = {}
        for slot, (names, key, before) in journal.items():
            final_values[slot] = names.get(key, MISSING)
            _set_entry(names, key, before)
        return _FollowedSide(guard, result, jump, journal, final_values)

    def _merge(self, sides: list[_FollowedSide]) -> None:
        """Give each entry that any side changed the choice of what the sides left in it."""
        changed: _Journal = {}
        for side in sides:
            changed |= side.journal
        self.spend(len(changed))
        for slot, (names, key, before) in changed.items():
            alternatives = []
            for side in sides:
                if names is self.scope.names and side.jump and side.jump.kind == "return":
                    continue  # The code after the branch never sees the local variables of a side that returned.
                value = side.final_values.get(slot, before)
                if value is not MISSING:
                    alternatives.append(Alternative(side.guard, value))
            if alternatives:
                self.store(names, key, choose(alternatives))

    def maybe(self, side: Callable[[], Value]) -> None:
        """Follow code that a run may skip."""
        self.fork(side, lambda: None)

    def combinations(self, values: Sequence[Value]) -> list[Combination]:
        """Return each way to pick from the choices among the values that one run could take."""
        found = [Combination(ALWAYS, [])]
        for value in values:
            if isinstance(value, Choice):
                found = self._combine_with(found, value)
            else:
                for combination in found:
                    combination.values.append(value)
        return found

    def _combine_with(self, combinations: list[Combination], choice: Choice) -> list[Combination]:
        reachable = [alternative for alternative in choice.alternatives if compatible(self.guard, alternative.guard)]
        alternatives = reachable or choice.alternatives
        self.spend(len(combinations) * len(alternatives))
        longer = []
        for guard, picked in combinations:
            for alternative in alternatives:
                if compatible(guard, alternative.guard):
                    longer.append(Combination(guard | alternative.guard, [*picked, alternative.value]))
        if 0 < len(longer) <= MAX_CHOICES:
            return longer
        reason = "too many combinations of branches"
        return [Combination(guard, [*picked, Unknown(reason)]) for guard, picked in combinations]

    def map_choices(self, operation: Callable[..., Value], *values: Value) -> Value:
        """Return ``operation(*values)``. If some are choices, call it for each combination and merge the results."""
        if not any(isinstance(value, Choice) for value in values):
            return operation(*values)
        outer_guard = self.guard
        results = []
        jump = None
        for guard, picked in self.combinations(values):
            self.guard = outer_guard | guard
            try:
                results.append(Alternative(guard, operation(*picked)))
            except Jump as taken:
                jump = taken
            finally:
                self.guard = outer_guard
        if jump and not results:
            raise jump
        return choose(results)


def _set_entry(names: dict[Value, Value], key: Value, value: Value) -> None:
    if value is MISSING:
        names.pop(key, None)
    else:
        names[key] = value
