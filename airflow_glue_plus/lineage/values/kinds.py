"""The kinds of value that are not Python's own, apart from frames and columns."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from airflow_glue_plus.lineage.values.frame import Frame
from airflow_glue_plus.lineage.values.holes import OWN_COLUMNS, RUN_TIME

#: Any of these kinds, a frame, a column expression, or a plain Python value. Code tells them apart by ``isinstance``.
Value = Any
#: The model of a library's function or method. It takes the machine, any receiver, and then the call's arguments.
Handler = Callable[..., Value]
#: The condition under which something holds: the side taken at each undecided branch, as pairs of their numbers.
Guard = frozenset[tuple[int, int]]
ALWAYS: Guard = frozenset()

# A value that would grow beyond these is unknown, so that no script can exhaust the memory.
MAX_CHOICES = 32
MAX_LENGTH = 1_000_000
MAX_ITEMS = 10_000

#: How ``Unknown.origin`` starts for a client of boto3, before its service, and for py4j's view of the JVM.
AWS_CLIENT = "<aws>"
JVM = "<jvm>"
#: The whole origin of what is looked up by a name that only a run knows, and so may be any function.
PICKED_BY_NAME = ("<picked>",)

#: What Python raises when an operation is given the wrong thing.
WRONG_USE = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
#: The types of single values that are computed by Python itself.
SCALARS = (str, int, float, type(None), date, timedelta, PurePosixPath)


@dataclass(eq=False, slots=True)
class Unknown:
    """Anything from outside the script: a module, a client, the result of a call.

    ``df.write.format("csv").save`` has a path that ends in ``("write", "save")``, the frame as its data, and the format
    among its options. That is enough to tell what calling it does.
    """

    #: Why it is unknown. It completes "depends on ...", and is empty for modules, clients and their members.
    reason: str = RUN_TIME
    #: The attribute names that led here, with the calls between them left out.
    path: tuple[str, ...] = ()
    #: The rows that it holds or was made from.
    data: Frame | None = None
    #: What a reader, writer, sink or connection has been told so far, by role.
    options: dict[str, Value] = field(default_factory=dict)
    #: The value of which it is an attribute.
    owner: Unknown | None = None
    #: Whose code it is: the dotted name that was imported, with the first attributes after it. Empty if not known.
    origin: tuple[str, ...] = ()

    @classmethod
    def imported(cls, dotted_name: str) -> Unknown:
        """Return a module, or a member of one, such as ``re.sub``."""
        parts = tuple(dotted_name.split("."))
        return cls("", parts, origin=parts)

    @property
    def name(self) -> str:
        """The last part of the path, if there is one."""
        return self.path[-1] if self.path else ""


class Items(list[Value]):
    """A list or set. When ``loose``, items may be missing or repeated, so its length and positions mean nothing."""

    def __init__(self, items: Iterable[Value] = (), loose: bool = False, depth: int = 0) -> None:
        super().__init__(items)
        self.loose = loose
        #: How many undecided branches were open when it was made. A change made deeper may not have happened.
        self.depth = depth


class Pieces(Items):
    """The result of splitting a string with holes. Counting is safe from either end up to the nearest hole."""


class ColumnNames(Items):
    """``df.columns`` of a frame whose columns can't be listed. One unknown name stands for them all."""

    def __init__(self, frame: Frame) -> None:
        super().__init__([Unknown(OWN_COLUMNS)], loose=True)
        self.frame = frame


def is_loose(value: Value) -> bool:
    return isinstance(value, Items) and value.loose


class Alternative(NamedTuple):
    """A value, with the condition under which a run has it."""

    guard: Guard
    value: Value


@dataclass(eq=False, slots=True)
class Choice:
    """One of several values, depending on branches that could not be decided."""

    alternatives: list[Alternative]

    def values(self) -> list[Value]:
        return [alternative.value for alternative in self.alternatives]


@dataclass(eq=False, slots=True)
class VariableScope:
    """The variables of a module, class body or call. As a value, it is one of the job's own modules."""

    names: dict[str, Value]
    parent: VariableScope | None = None
    #: The module that the code is in. Empty for the main script.
    module: str = ""
    #: For each name that is declared ``global`` or ``nonlocal``, the scope that holds it.
    declared_outside: dict[str, VariableScope] = field(default_factory=dict)
    #: The modules of each ``from module import *`` whose source is not at hand.
    star_imports: list[str] = field(default_factory=list)
    returns: list[Alternative] = field(default_factory=list)
    yields: Items | None = None
    function: Function | None = None

    def chain(self) -> Iterator[VariableScope]:
        """Yield this scope and those around it, up to the module's."""
        scope: VariableScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def module_scope(self) -> VariableScope:
        return list(self.chain())[-1]


@dataclass(eq=False, slots=True)
class Function:
    """A function or lambda that the script defines."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: VariableScope
    defaults: dict[str, Value]
    #: What a decorator has made of it: "staticmethod", "classmethod", "property", "contextmanager", or empty.
    kind: str = ""
    owner: Class | None = None


@dataclass(eq=False, slots=True)
class Class:
    """A class that the script defines."""

    names: dict[str, Value]
    bases: list[Value]
    #: Annotated names, which a dataclass or named tuple takes as arguments.
    fields: list[str] = field(default_factory=list)

    def ancestry(self) -> list[Class]:
        """Return this class and those of the script that it inherits from, nearest first."""
        found = [self]
        for ancestor in found:  # The list grows as it is walked.
            found += [base for base in ancestor.bases if isinstance(base, Class) and base not in found]
        return found


@dataclass(eq=False, slots=True)
class Instance:
    """An object with known attributes: of one of the script's classes, or a stand-in for a library's object."""

    names: dict[str, Value]
    of: Class | None = None


@dataclass(eq=False, slots=True)
class Bound:
    """A callable with its first arguments given: a method, or a ``functools.partial``."""

    function: Value
    args: list[Value]
    kwargs: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Method:
    """A method of a string, list, dict, frame or column, which is about to be called."""

    receiver: Value
    name: str


@dataclass(eq=False, slots=True)
class Builtin:
    """A callable that the interpreter supplies. ``run`` gets the call's arguments as a list and a dict."""

    run: Callable[[list[Value], dict[str, Value]], Value]

    @classmethod
    def returning(cls, value: Value) -> Builtin:
        return cls(lambda args, kwargs: value)


def words(text: str) -> frozenset[str]:
    """Return the words of a text, which keeps the tables of names short."""
    return frozenset(text.split())
