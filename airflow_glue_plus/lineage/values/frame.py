"""A frame as lineage sees it: no rows, only where each column comes from.

Spark, DynamicFrames, pandas and SQL are all expressed in the few operations of ``Frame``. After::

    spark.table("shop.orders").withColumn("net", F.col("gross") / 1.2).drop("note")

the frame has one named column, ``net``, whose origin is ``gross`` of ``shop.orders``. Without that table's schema its
other columns can't be listed, so one ``UnnamedColumns`` stands for them: "all of ``shop.orders`` except ``note``".

Column names are compared in lower case, as Spark does by default. A ``key`` is a name in lower case.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from airflow_glue_plus.lineage.model import Dataset
from airflow_glue_plus.lineage.values.origins import (
    AMBIGUOUS,
    BY_POSITION,
    IDENTITY,
    NOT_FOLLOWED,
    TRANSFORMATION,
    ColumnOrigin,
    Origins,
    derived,
    field_origins,
    lost,
)
from airflow_glue_plus.lineage.values.unnamed import PartialSchema, UnnamedColumns, union_of_unnamed

#: Whose methods a frame has. A "record" is one row, as a function given to ``map`` sees it. A "dict" is one too, but a
#: loop over it meets the names and not the values.
Flavor = Literal["spark", "dynamic", "pandas", "polars", "rdd", "record", "dict"]

#: ``catalog.database.table.column`` has three parts before the column.
_MAX_QUALIFIERS = 3


class FrameColumn(NamedTuple):
    """A column whose name is known. One that is made of constants has no origins."""

    name: str
    origins: Origins = frozenset()


class NameReference(NamedTuple):
    """A column mentioned by name: ``a``, ``alias.a`` or ``a.field``."""

    parts: tuple[str, ...]
    derivation: int = IDENTITY


@dataclass(frozen=True)
class ColumnExpression:
    """A Spark ``Column``, a pandas series or a SQL expression, reduced to the columns that it is computed from."""

    name: str | None = None
    #: Names to look up in whichever frame it is used on, as from ``F.col("a")``.
    references: frozenset[NameReference] = frozenset()
    #: Origins that are known already, as from ``df["a"]``.
    origins: Origins = frozenset()
    #: For ``df["*"]``, the frame whose columns it stands for.
    star: Frame | None = None
    #: The further columns that a generator such as ``posexplode`` makes.
    more_names: tuple[str, ...] = ()

    @classmethod
    def named(cls, text: str) -> ColumnExpression:
        """Return what ``F.col(text)`` does."""
        parts = split_name(text)
        return cls(parts[-1], frozenset({NameReference(parts)}))

    @classmethod
    def combining(cls, operands: Sequence[ColumnExpression], derivation: int = TRANSFORMATION) -> ColumnExpression:
        """Return an expression without a name that is computed from all the operands."""
        references = set()
        origins: set[ColumnOrigin] = set()
        for operand in operands:
            origins |= operand.origins
            for reference in operand.references:
                references.add(NameReference(reference.parts, max(reference.derivation, derivation)))
        return cls(None, frozenset(references), derived(origins, derivation))


class Affixed(NamedTuple):
    """An earlier frame whose columns had text added to their names: ``_x`` by a merge, or ``src_`` by a loop."""

    prefix: str
    suffix: str
    frame: Frame
    #: The other side of the merge. Only a column that both sides have gets the suffix.
    partner: Frame | None = None

    def old_name(self, name: str) -> str | None:
        """Return the name without the added text, or None if it lacks that."""
        key = name.lower()
        if not (key.startswith(self.prefix.lower()) and key.endswith(self.suffix.lower())):
            return None
        return name[len(self.prefix) : len(name) - len(self.suffix)] or None


class _Index(NamedTuple):
    """A look-up table, with the columns that it was built from."""

    columns: tuple[FrameColumn, ...]
    by_key: dict[str, FrameColumn]


@dataclass(frozen=True, eq=False)
class Frame:
    """A DataFrame, DynamicFrame or query result. Each operation returns a new one."""

    columns: tuple[FrameColumn, ...] = ()
    #: One entry for each side of a join that has columns which can't be listed.
    unnamed: tuple[UnnamedColumns, ...] = ()
    #: The datasets that give or decide its rows, even if none of their columns is left.
    inputs: frozenset[Dataset] = frozenset()
    #: The frames that a qualified name such as ``o.id`` may refer to, by key.
    aliases: Mapping[str, Frame] = field(default_factory=dict)
    flavor: Flavor = "spark"
    #: The keys of the columns that it has after one branch of the script, and lacks after another.
    sometimes: frozenset[str] = frozenset()
    #: Whether its columns go into a table by position, whatever their names are.
    by_position: bool = False
    #: Where to look for a column whose name may have been added to, if it is not among the named ones.
    affixed: tuple[Affixed, ...] = ()
    #: A field, so that ``replace`` hands it on: copies share it for as long as they have the same columns.
    _index: _Index | None = field(default=None, repr=False)

    @classmethod
    def of_dataset(cls, dataset: Dataset, names: Sequence[str] | None) -> Frame:
        """Return a dataset's rows. ``names`` are its columns, if its schema is at hand."""
        if not names:
            return cls(unnamed=(UnnamedColumns((PartialSchema(dataset),)),), inputs=frozenset({dataset}))
        columns = tuple(FrameColumn(name, frozenset({ColumnOrigin(dataset, name)})) for name in names)
        return cls(columns, inputs=frozenset({dataset}))

    @classmethod
    def opaque(cls, inputs: Iterable[Dataset] = (), flavor: Flavor = "spark", reason: str = NOT_FOLLOWED) -> Frame:
        """Return rows that are made from these inputs in a way that can't be followed."""
        inputs = frozenset(inputs)
        unnamed = UnnamedColumns((PartialSchema(),), lost_because=reason if inputs else "")
        return cls(unnamed=(unnamed,), inputs=inputs, flavor=flavor)

    @property
    def by_key(self) -> dict[str, FrameColumn]:
        """The named columns, from last to first. Of two with one name, it has the first."""
        if self._index and self._index.columns is self.columns:
            return self._index.by_key
        by_key = {column.name.lower(): column for column in reversed(self.columns)}
        object.__setattr__(self, "_index", _Index(self.columns, by_key))
        return by_key

    def untraced(self, reason: str = NOT_FOLLOWED) -> Frame:
        """Return a frame with the same inputs, and nothing known about its columns."""
        return Frame.opaque(self.inputs, self.flavor, reason)

    def partial_schemas(self) -> list[PartialSchema]:
        return [schema for side in self.unnamed for schema in side.schemas]

    def is_known_to_have(self, key: str) -> bool:
        return key in self.by_key or any(side.is_known_to_have(key) for side in self.unnamed)

    def may_have(self, key: str) -> bool:
        return key in self.by_key or any(key not in side.hidden for side in self.unnamed)

    def find(self, name: str) -> Origins:
        """Return a column's origins, which are lost if it could come from either side of a join.

        Asking for a column shows that it exists, so an unnamed one is among ``known_columns`` afterwards.
        """
        key = name.lower()
        if key in self.by_key:
            return self.by_key[key].origins
        sides = [side for side in self.unnamed if key not in side.hidden]
        if not sides:
            return frozenset()
        knowing = [side for side in sides if side.is_known_to_have(key)]
        if not knowing and (origins := self._find_affixed(name)):
            return origins
        is_ambiguous = len({(side.schemas, side.struct) for side in sides}) > 1
        if not is_ambiguous:
            return sides[0].claim(name)
        if knowing:
            return knowing[0].claim(name)
        is_from_inputs = any(schema.dataset for side in sides for schema in side.schemas)
        return lost(AMBIGUOUS) if is_from_inputs else frozenset()

    def _find_affixed(self, name: str) -> Origins:
        """Return the origins of a column that is an earlier frame's with text added to its name, or none."""
        for affixed in self.affixed:
            old_name = affixed.old_name(name)
            holders = [affixed.partner, affixed.frame] if affixed.partner else [affixed.frame]
            if old_name and all(holder.may_have(old_name.lower()) for holder in holders):
                if affixed.partner:
                    affixed.partner.find(old_name)  # It is now known to have the column too.
                return affixed.frame.find(old_name)
        return frozenset()

    def lookup(self, parts: Sequence[str]) -> Origins:
        """Return the origins of a dotted name: ``column``, ``alias.column`` or ``column.field``."""
        for position in range(min(len(parts) - 1, _MAX_QUALIFIERS), 0, -1):
            if aliased := self.aliases.get(parts[position - 1].lower()):
                return field_origins(aliased.find(parts[position]), parts[position + 1 :])
        if len(parts) > 1 and ".".join(parts).lower() in self.by_key:
            return self.find(".".join(parts))
        return field_origins(self.find(parts[0]), parts[1:])

    def resolve(self, expression: ColumnExpression) -> Origins:
        """Return the origins that an expression has when it is used on this frame."""
        origins = expression.origins
        # Sorted, because the order in which unnamed columns are first seen is their order in the result.
        for reference in sorted(expression.references):
            if reference.parts[-1] != "*":
                origins |= derived(self.lookup(reference.parts), reference.derivation)
        return origins

    def known_columns(self) -> list[FrameColumn]:
        """Return the named columns, and those of the others that the script has mentioned."""
        columns = self._columns_as_seen()
        for affixed in self.affixed:
            if not affixed.partner:
                continue
            # The script may have shown only after a merge that both sides have a column.
            for old in affixed.frame._columns_as_seen():
                key = old.name.lower()
                new = FrameColumn(old.name + affixed.suffix, old.origins)
                if not affixed.partner.is_known_to_have(key):
                    continue
                is_there = new.name.lower() not in self.by_key and self.may_have(new.name.lower())
                if is_there or key not in self.by_key:
                    columns = [column for column in columns if column != old]
                if is_there:
                    columns.append(new)
        return columns

    def _columns_as_seen(self) -> list[FrameColumn]:
        columns = list(self.columns)
        listed = set(self.by_key)
        for side in self.unnamed:
            seen = [entry for schema in side.schemas for entry in schema.seen.items()]
            for key, name in seen:
                if key not in listed and key not in side.hidden:
                    listed.add(key)
                    columns.append(FrameColumn(name, side.claim(name)))
        return columns

    def select(self, expressions: Iterable[ColumnExpression]) -> Frame:
        columns: list[FrameColumn] = []
        unnamed: list[UnnamedColumns] = []
        for expression in expressions:
            if expression.star or expression.name == "*":
                expanded = expression.star or self._expand_star(expression)
                columns += expanded.columns
                unnamed += expanded.unnamed
            else:
                origins = self.resolve(expression)
                names = (expression.name or "", *expression.more_names)
                columns += [FrameColumn(name, origins) for name in names]
        inputs = self.inputs | {origin.dataset for column in columns for origin in column.origins}
        return replace(self, columns=tuple(columns), unnamed=tuple(unnamed), inputs=inputs)

    def _expand_star(self, expression: ColumnExpression) -> Frame:
        """Return the columns that ``*``, ``alias.*`` or ``struct.*`` stands for."""
        reference = next(iter(expression.references), None)
        if reference is None or len(reference.parts) == 1:
            return self
        qualifier = reference.parts[:-1]
        if aliased := self.aliases.get(qualifier[-1].lower()):
            return aliased
        return Frame(unnamed=(UnnamedColumns(struct=self.lookup(qualifier)),))

    def with_column(self, name: str, origins: Origins) -> Frame:
        """Return the frame with a column added, or replaced in its position."""
        key = name.lower()
        new = FrameColumn(name, origins)
        if key in self.by_key:
            columns = tuple(new if old.name.lower() == key else old for old in self.columns)
            return replace(self, columns=columns, sometimes=self.sometimes - {key})
        columns = (*self.columns, new)
        # Extending the index is far cheaper than building it anew, and scripts add hundreds of columns one by one.
        return replace(self, columns=columns, _index=_Index(columns, {key: new} | self.by_key))

    def renamed(self, names: Mapping[str, str]) -> Frame:
        """Return the frame with columns renamed. ``names`` goes from old to new."""
        new_names = {old.lower(): new for old, new in names.items()}
        columns = [FrameColumn(new_names.get(name.lower(), name), origins) for name, origins in self.columns]
        for old, new in names.items():
            key = old.lower()
            if key not in self.by_key and any(key not in side.hidden for side in self.unnamed):
                columns.append(FrameColumn(new, self.find(old)))
        return replace(self, columns=tuple(columns), unnamed=self._unnamed_without(set(new_names)))

    def without(self, names: Iterable[str]) -> Frame:
        keys = {name.lower() for name in names}
        columns = tuple(column for column in self.columns if column.name.lower() not in keys)
        return replace(self, columns=columns, unnamed=self._unnamed_without(keys))

    def _unnamed_without(self, keys: set[str]) -> tuple[UnnamedColumns, ...]:
        return tuple(replace(side, hidden=side.hidden | keys) for side in self.unnamed)

    def aliased(self, alias: str) -> Frame:
        return replace(self, aliases={alias.lower(): replace(self, aliases={})})

    def depending_on(self, *others: Frame) -> Frame:
        """Return the same columns, with rows that the other frames help to decide, as in ``EXCEPT``."""
        return replace(self, inputs=self.inputs.union(*(other.inputs for other in others)))

    def join(self, other: Frame, keys: Sequence[str] = (), how: str = "inner") -> Frame:
        """Join two frames. ``keys`` are the columns of ``USING``, which both have and the result has once."""
        how = how.lower()
        shared = []
        for key in keys:
            left = self.find(key)
            right = other.find(key)
            if how.startswith(("full", "outer")):
                shared.append(FrameColumn(key, left | right))
            elif how.startswith("right"):
                shared.append(FrameColumn(key, right))
            else:
                shared.append(FrameColumn(key, left))
        if "semi" in how or "anti" in how:
            return self.depending_on(other)
        first, second = self.without(keys), other.without(keys)
        return Frame(
            columns=(*shared, *first.columns, *second.columns),
            unnamed=tuple(dict.fromkeys(first.unnamed + second.unnamed)),
            inputs=self.inputs | other.inputs,
            aliases={**other.aliases, **self.aliases},
            flavor=self.flavor,
            sometimes=self.sometimes | other.sometimes,
            affixed=_either_affixed(self, other),
        )

    def union(self, other: Frame, by_name: bool = False) -> Frame:
        """Append the rows of another frame. Where columns can't be listed they have no positions, so names decide."""
        if by_name or self.unnamed or other.unnamed:
            names = {column.name.lower(): column.name for column in (*self.columns, *other.columns)}
            columns = [FrameColumn(name, self.find(name) | other.find(name)) for name in names.values()]
        else:
            pairs = zip(self.columns, other.columns, strict=False)
            columns = [FrameColumn(upper.name, upper.origins | lower.origins) for upper, lower in pairs]
        unnamed = union_of_unnamed(self.unnamed, other.unnamed)
        sometimes = self.sometimes | other.sometimes
        return Frame(tuple(columns), unnamed, self.inputs | other.inputs, flavor=self.flavor, sometimes=sometimes)

    def either(self, other: Frame) -> Frame:
        """Return what a variable holds after two branches. Unlike a union, it doesn't show that both have a column."""
        if other is self:
            return self
        columns = dict(reversed(self.by_key.items()))
        for key, column in reversed(other.by_key.items()):
            if key in columns:
                column = FrameColumn(column.name, column.origins | columns[key].origins)
            columns[key] = column
        for frame, alternative in ((self, other), (other, self)):
            # Scripts fall back on an empty frame that has the columns of the real one.
            is_fallback = not (alternative.inputs or alternative.unnamed)
            for key, column in columns.items():
                if key in frame.by_key:
                    continue
                if is_fallback or any(side.is_expected_to_have(key) for side in frame.unnamed):
                    columns[key] = FrameColumn(column.name, column.origins | frame.find(column.name))
        return Frame(
            columns=tuple(columns.values()),
            unnamed=union_of_unnamed(self.unnamed, other.unnamed),
            inputs=self.inputs | other.inputs,
            aliases={**other.aliases, **self.aliases},
            flavor=self.flavor,
            sometimes=self._lacked_by(other) | other._lacked_by(self),
            affixed=_either_affixed(self, other),
        )

    def _lacked_by(self, other: Frame) -> frozenset[str]:
        """Return the keys of the columns that this frame has, at least at times, and that the other lacks at times."""
        if not other.unnamed:
            return self.sometimes | (self.by_key.keys() - other.by_key.keys())
        dropped = frozenset.intersection(*(side.hidden for side in other.unnamed)) - other.by_key.keys()
        unnamed = {key for key in dropped if any(key not in side.hidden for side in self.unnamed)}
        return self.sometimes | unnamed | (dropped & self.by_key.keys())

    def renamed_by_position(self, names: Sequence[str]) -> Frame:
        """Return the columns under new names, in order. A column whose position is not known loses its origins."""
        if self._is_whole_csv_without_header():
            origins = [self.find(f"_c{position}") for position in range(len(names))]
        elif self.unnamed:
            origins = [lost(BY_POSITION)] * len(names) if self.inputs else []
        else:
            origins = [column.origins for column in self.columns]
        columns = [FrameColumn(name, known) for name, known in zip(names, origins, strict=False)]
        columns += [FrameColumn(name) for name in names[len(origins) :]]
        return replace(self, columns=tuple(columns), unnamed=(), aliases={})

    def inserted_into(self, names: Sequence[str]) -> Frame:
        """Return the columns as they go by position into a table that has these. None are given if they are unknown."""
        if self.by_position and any(side.lost_because == BY_POSITION for side in self.unnamed):
            return self  # It has been tried.
        if names and (self.unnamed or len(names) == len(self.columns)):
            return replace(self.renamed_by_position(names), by_position=False, sometimes=frozenset())
        return replace(self.untraced(BY_POSITION), by_position=True)

    def _is_whole_csv_without_header(self) -> bool:
        if self.columns or len(self.unnamed) != 1 or self.unnamed[0].hidden:
            return False
        schemas = self.unnamed[0].schemas
        return bool(schemas) and all(schema.numbered for schema in schemas)


def _either_affixed(first: Frame, second: Frame) -> tuple[Affixed, ...]:
    return tuple(dict.fromkeys(first.affixed + second.affixed))


_CLOSING_QUOTES = {"`": "`", '"': '"', "[": "]"}


def split_name(text: str) -> tuple[str, ...]:
    """Split a name at the dots that are outside quotes or brackets: ``a."b.c"`` gives ``a`` and ``b.c``."""
    parts = [""]
    closing_quote = None
    for letter in text.strip():
        if letter == closing_quote:
            closing_quote = None
        elif closing_quote is None and letter in _CLOSING_QUOTES and not parts[-1]:
            closing_quote = _CLOSING_QUOTES[letter]
        elif closing_quote is None and letter == ".":
            parts.append("")
        else:
            parts[-1] += letter
    return tuple(parts)
