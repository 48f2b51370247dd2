"""What Glue Studio says about a job: a visual job's nodes, and the comments of a classic generated script."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from airflow_glue_plus.lineage import access
from airflow_glue_plus.lineage.findings import Findings
from airflow_glue_plus.lineage.frames import Frame
from airflow_glue_plus.lineage.interpreter import Interpreter
from airflow_glue_plus.lineage.machine import OutOfSteps
from airflow_glue_plus.lineage.model import Dataset, Direction
from airflow_glue_plus.lineage.values import Value

_COMMENT = re.compile(r"^[ \t]*(?:##|//) @(type|args|return|inputs):[ \t]*(.*?)\s*$", re.M)
#: The platform that a word in a node's type implies.
_PLATFORMS = {"Catalog": "glue", "Kinesis": "kinesis", "Kafka": "kafka", "DynamoDB": "dynamodb", "S3": "s3"} | {
    "AmazonRedshift": "redshift",
    "Redshift": "glue",
    "Snowflake": "snowflake",
    "JDBC": "jdbc",
}
_NODE_ROLES = {"ConnectionTable": "table", "Connection": "connection", "Name": "_"} | {
    "DynamoDbTableArn": "arn",
    "PreAction": "preactions",
    "PostAction": "postactions",
}


class _Step(NamedTuple):
    direction: Direction | None
    roles: dict[str, Value]
    parents: list[str]
    line: int = 0


def fill_in(findings: Findings, script: str, nodes: Mapping[str, Any]) -> None:
    """Add datasets on a side where the code gave none. Nodes also help where it left gaps; comments may be stale."""
    gaps = {gap.direction for gap in findings.unresolved}
    if nodes:
        _adopt(findings, dict(_node_steps(nodes)), "nodes", lambda side, found: not found or side in gaps)
    if "@type:" in script:
        _adopt(findings, dict(_comment_steps(script)), "comments", lambda side, found: not found and side not in gaps)


def _adopt(findings: Findings, steps: dict[str, _Step], origin: Any, wanted: Callable[[Direction, bool], bool]) -> None:
    described = Findings(findings.endpoint)
    m = Interpreter(described)
    frames: dict[str, Frame] = {}
    try:
        for name, step in sorted(steps.items(), key=lambda item: item[1].direction != "input"):
            described.line = step.line
            if step.direction == "input":
                frames[name] = access.fetch(m, step.roles)
            elif step.direction == "output":
                upstream = list(step.parents)
                for parent in upstream:
                    m.spend(len(upstream))
                    upstream += [p for p in (steps[parent].parents if parent in steps else ()) if p not in upstream]
                access.put(m, step.roles, Frame().using(*(frames[parent] for parent in upstream if parent in frames)))
    except OutOfSteps:
        findings.warn(f"The job has too many {origin} to follow, so some were left out.", 0)
    result = described.result()
    sides: dict[Direction, tuple[Mapping[Dataset, Dataset], tuple[Dataset, ...]]] = {
        "input": (findings.inputs, result.inputs),
        "output": (findings.outputs, result.outputs),
    }
    added = set()
    for side, (known, offered) in sides.items():
        for dataset in offered if wanted(side, bool(known)) else ():
            if dataset not in known:
                findings.line = 0
                findings.note(replace(dataset, found_in=origin), side)
                findings.uses.adopt(described.uses, dataset, "read" if side == "input" else "write")
                added.add(dataset)
    for flow in result.flows:
        if flow.output in findings.outputs and {flow.input, flow.output} & added:
            findings.feed(flow.output, Frame(inputs=frozenset({flow.input})))


def _node_steps(nodes: Mapping[str, Any]) -> Iterator[tuple[str, _Step]]:
    for name, wrapper in nodes.items():
        for kind, node in wrapper.items():
            direction: Direction | None = (
                "input" if kind.endswith("Source") else "output" if kind.endswith("Target") else None
            )
            roles = access.flatten(list(_settings(node))) if direction else {}
            if platform := next((platform for word, platform in _PLATFORMS.items() if word in kind), None):
                roles["platform"] = platform
            if "catalog_table" not in roles and platform == "s3" and "table" in roles:
                roles |= {"catalog_database": roles.get("database"), "catalog_table": roles["table"]}
            if roles.get("accesstype") == "catalog":
                roles |= {
                    "platform": "glue",
                    "database": roles.get("catalog_database"),
                    "table": roles.get("catalogtable"),
                }
            yield name, _Step(direction, roles, list(node.get("Inputs", ())))


def _settings(node: Mapping[str, Any]) -> Iterator[tuple[str, Value]]:
    """A node's settings, however they are nested. The console wraps some as {"Value": ...}."""
    for key, value in node.items():
        if isinstance(value, Mapping) and "Value" not in value:
            yield from _settings(value)
        else:
            yield _NODE_ROLES.get(key, key), value["Value"] if isinstance(value, Mapping) else value


def _comment_steps(script: str) -> Iterator[tuple[str, _Step]]:
    blocks: list[tuple[int, dict[str, str]]] = []
    line, offset = 1, 0
    for found in _COMMENT.finditer(script):
        line, offset = line + script.count("\n", offset, found.start()), found.start()
        if found[1] == "type":
            blocks.append((line, {}))
        if blocks:
            blocks[-1][1][found[1]] = found[2]
    for line, block in blocks:
        direction: Direction | None = (
            "input" if block["type"] == "DataSource" else "output" if block["type"] == "DataSink" else None
        )
        roles = access.flatten(_comment_arguments(block.get("args", ""))) if direction else {}
        if not {"type", "connection"} & roles.keys():
            roles["platform"] = "glue"
        elif "type" not in roles:
            roles["platform"] = "jdbc"
        parents = re.findall(r"=\s*(\w+)", block.get("inputs", ""))
        yield block.get("return", str(line)), _Step(direction, roles, parents, line)


def _comment_arguments(text: str) -> list[tuple[str, Value]]:
    """Read ``[database = "a", options = {...}]``, keeping the values that are literals."""
    try:
        call = ast.parse(f"f({text[1:-1]})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    pairs = []
    for keyword in getattr(call, "keywords", ()):
        try:
            pairs.append((keyword.arg or "_", ast.literal_eval(keyword.value)))
        except (ValueError, TypeError):
            continue
    return pairs
