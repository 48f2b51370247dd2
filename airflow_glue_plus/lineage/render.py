"""Lineage as a tree to read, as JSON, or as a Mermaid flowchart."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from airflow_glue_plus.errors import InputError
from airflow_glue_plus.lineage.model import ColumnEdge, Dataset, Lineage


class _TreeNode(NamedTuple):
    text: str
    children: Sequence[_TreeNode] = ()


def render(lineage: Lineage | Mapping[str, Lineage], format: str = "tree", *, name: str = "script") -> str:
    """Render one script's lineage, headed by ``name``, or that of several jobs given by name."""
    if format not in FORMATS:
        raise InputError(f"Lineage has no format {format!r}. Choose one of: {', '.join(FORMATS)}.")
    if not isinstance(lineage, Lineage):
        return FORMATS[format](lineage)
    if format == "json":  # Without a name around it, so that Lineage.from_json reads it.
        return lineage.to_json()
    return FORMATS[format]({name: lineage})


def _json(jobs: Mapping[str, Lineage]) -> str:
    by_name = {name: lineage.to_dict() for name, lineage in jobs.items()}
    return json.dumps({"version": 1, "jobs": by_name}, indent=2)


def _tree(jobs: Mapping[str, Lineage]) -> str:
    trees = []
    for name, lineage in jobs.items():
        lines = [name, *_draw(_sections(lineage), indent="")]
        trees.append("\n".join(map(_printable, lines)))
    return "\n\n".join(trees)


def _printable(text: str) -> str:
    """Replace control characters, so that a name from a script can't break a line or steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _sections(lineage: Lineage) -> list[_TreeNode]:
    sections = [
        _TreeNode("reads", [_TreeNode(_label(dataset)) for dataset in lineage.inputs]),
        _TreeNode("writes", [_TreeNode(_label(dataset), _sources(lineage, dataset)) for dataset in lineage.outputs]),
        _TreeNode("unresolved", [_TreeNode(str(gap)) for gap in lineage.unresolved]),
        _TreeNode("warnings", [_TreeNode(str(notice)) for notice in lineage.warnings]),
        _TreeNode("column gaps", [_TreeNode(str(gap)) for gap in lineage.column_gaps]),
    ]
    filled = [section for section in sections if section.children]
    return filled or [_TreeNode("no reads or writes found")]


def _label(dataset: Dataset) -> str:
    notes = []
    if dataset.lines:
        noun = "line" if len(dataset.lines) == 1 else "lines"
        notes.append(f"{noun} {', '.join(map(str, dataset.lines))}")
    if dataset.connection:
        notes.append(f"connection {dataset.connection}")
    if dataset.found_in == "declared":
        notes.append("declared")
    elif dataset.found_in != "code":
        notes.append(f"from the job's {dataset.found_in}")
    if not notes:
        return str(dataset)
    return f"{dataset}  ({'; '.join(notes)})"


def _sources(lineage: Lineage, output: Dataset) -> list[_TreeNode]:
    """Return a node for each input of this output, with the columns that come from it."""
    edges_by_input: dict[Dataset, list[ColumnEdge]] = defaultdict(list)
    for edge in lineage.columns:
        if edge.output == output:
            edges_by_input[edge.input].append(edge)
    nodes = []
    for flow in lineage.flows:
        if flow.output != output:
            continue
        lines = _column_lines(edges_by_input[flow.input])
        if flow.other_columns:
            lines.append("other columns, unchanged" if lines else "columns unchanged")
        nodes.append(_TreeNode(f"from {flow.input}", [_TreeNode(line) for line in lines]))
    return nodes


def _column_lines(edges: list[ColumnEdge]) -> list[str]:
    """Return a line such as ``total ← price, amount`` for each output column, with the arrows aligned."""
    sources: dict[str, list[str]] = defaultdict(list)
    for edge in edges:
        sources[edge.output_column].append(edge.input_column)
    width = max(map(len, sources), default=0)
    return [f"{column:{width}} ← {', '.join(names)}" for column, names in sources.items()]


def _draw(nodes: Sequence[_TreeNode], indent: str) -> Iterator[str]:
    for number, node in enumerate(nodes, 1):
        if number == len(nodes):
            yield f"{indent}└── {node.text}"
            yield from _draw(node.children, indent + "    ")
        else:
            yield f"{indent}├── {node.text}"
            yield from _draw(node.children, indent + "│   ")


def _mermaid(jobs: Mapping[str, Lineage]) -> str:
    """Return one flowchart, in which the jobs are joined by the datasets that they share."""
    dataset_ids: dict[Dataset, str] = {}
    for lineage in jobs.values():
        for dataset in (*lineage.inputs, *lineage.outputs):
            dataset_ids.setdefault(dataset, f"d{len(dataset_ids)}")
    lines = [f"{dataset_id}[({_mermaid_text(str(dataset))})]" for dataset, dataset_id in dataset_ids.items()]
    for job_number, (name, lineage) in enumerate(jobs.items()):
        job_id = f"j{job_number}"
        lines.append(f"{job_id}[{_mermaid_text(name)}]")
        lines += [f"{dataset_ids[dataset]} --> {job_id}" for dataset in lineage.inputs]
        lines += [f"{job_id} --> {dataset_ids[dataset]}" for dataset in lineage.outputs]
        for gap_number, gap in enumerate(lineage.unresolved):
            label = _mermaid_text(f"unresolved, line {gap.line}")
            gap_node = f"{job_id}u{gap_number}([{label}])"
            if gap.direction == "input":
                lines.append(f"{gap_node} -.-> {job_id}")
            else:
                lines.append(f"{job_id} -.-> {gap_node}")
        for notice in lineage.warnings:
            comment = _printable(f"{name}: {notice}").replace("%", "")
            lines.append(f"%% {comment}")
    return "\n    ".join(["flowchart LR", *lines])


def _mermaid_text(text: str) -> str:
    """Return a label in quotes, with each character that may mean something to Mermaid written as its code."""
    escaped = re.sub(r"[^\w .,:/=-]", lambda found: f"#{ord(found[0])};", text)
    return f'"{escaped}"'


FORMATS: dict[str, Callable[[Mapping[str, Lineage]], str]] = {"tree": _tree, "json": _json, "mermaid": _mermaid}
