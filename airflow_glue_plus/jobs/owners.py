"""Which DAG owns a job, connection or native workflow, and which other DAGs may deploy it.

The record is the value of a tag, such as ``v1 dag=orders description=1f0c99aa from=5be2a1 sharers=77c0de+01ab9f``.
A tag holds 256 characters, so all but the owner's name are short hashes.
"""

from __future__ import annotations

import dataclasses
import hashlib
import json
import sys
from types import ModuleType
from typing import Any

from airflow_glue_plus.stored import check_version

VERSION = 1
MAX_NAME, MAX_ORIGINS, MAX_SHARERS = 100, 3, 8


def digest(value: Any, length: int = 8) -> str:
    """Return a short hash of a value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:length]


@dataclasses.dataclass(frozen=True)
class Owner:
    """A DAG with its description of a resource."""

    dag: str
    description: str
    """The hash of the definition, with its templates left unrendered."""
    origins: tuple[str, ...] = ()
    """The variables that hold the description. Two DAGs that import one variable share it, however it is edited."""
    sharers: tuple[str, ...] = ()
    """The other DAGs that deployed this very description."""

    @classmethod
    def of(cls, dag_id: str, definition: Any, written: object) -> Owner:
        """Return the record of a DAG that deploys this definition, made from the description ``written``."""
        if len(dag_id) > MAX_NAME:
            dag_id = f"{dag_id[: MAX_NAME - 9]}:{digest(dag_id)}"
        return cls(dag_id, digest(definition), _origins(written))

    @classmethod
    def parse(cls, tag: str) -> Owner:
        version, *words = tag.split() or [""]
        number = version.removeprefix("v")
        check_version("tag that names the owner", int(number) if number.isdecimal() else version, VERSION)
        parts = dict(word.partition("=")[::2] for word in words)
        origins, sharers = (tuple(filter(None, parts.get(key, "").split("+"))) for key in ("from", "sharers"))
        return cls(parts.get("dag", ""), parts.get("description", ""), origins, sharers)

    def __str__(self) -> str:
        origins, sharers = "+".join(self.origins), "+".join(self.sharers)
        return f"v{VERSION} dag={self.dag} description={self.description} from={origins} sharers={sharers}"

    def after_deploy_by(self, other: Owner, *, same_role: bool) -> Owner | None:
        """Return the record after another deploy, or None if that deploy is a stranger's.

        An edit forgets the sharers. So when two copies of a description part ways, the owner's next deploy restores
        its own, and the other DAG is refused from then on.
        """
        is_edit = other.description != self.description
        if other.dag == self.dag:
            return dataclasses.replace(other, sharers=() if is_edit else self.sharers)
        sharer = digest(other.dag, 6)
        if not is_edit:
            sharers = tuple(dict.fromkeys([*self.sharers, sharer]))
            return dataclasses.replace(self, sharers=sharers[:MAX_SHARERS])
        if set(other.origins) & set(self.origins) or (sharer in self.sharers and same_role):
            return dataclasses.replace(self, description=other.description, sharers=(sharer,))
        return None


def _origins(written: object) -> tuple[str, ...]:
    """Return a hash for each variable of an imported module, or of the DAG file, that holds this description."""
    found = []
    for name, module in list(sys.modules.items()):
        # type() runs no code of a lazy module or a proxy, as isinstance() would.
        variables = list(vars(module).items()) if type(module) is ModuleType else []
        found += [f"{name}.{key}" for key, value in variables if type(value) is type(written) and value == written]
    # A DAG file's own name for it is of no use to another file, so it comes last.
    found.sort(key=lambda variable: (variable.startswith("unusual_prefix_"), variable))
    return tuple(digest(variable, 6) for variable in found[:MAX_ORIGINS])
