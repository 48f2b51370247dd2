"""What a description would take from a native workflow that someone else defined."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from airflow_glue_plus.workflow.from_glue import triggers_in
from airflow_glue_plus.workflow.to_glue import NativeTrigger, NativeWorkflow

Json = Mapping[str, Any]

_ACTION_MEMBERS = ("Timeout", "SecurityConfiguration", "NotificationProperty")


def workflow_losses(current: Json, wanted: NativeWorkflow) -> list[str]:
    """Name each part of the workflow in Glue that ``wanted`` lacks. A part that it only changes is no loss."""
    losses = list(_missing(current, wanted.definition, ("Description", "MaxConcurrentRuns")))
    properties = wanted.definition.get("DefaultRunProperties", {})
    losses += [f"the property {name}" for name in current.get("DefaultRunProperties", {}) if name not in properties]
    for name, trigger in triggers_in(current).items():
        if name in wanted.triggers:
            losses += [f"{loss} in trigger {name!r}" for loss in _trigger_losses(trigger, wanted.triggers[name])]
        else:
            losses.append(f"the trigger {name!r}")
    return losses


def _trigger_losses(current: Json, wanted: NativeTrigger) -> Iterator[str]:
    yield from _missing(current, wanted.definition, ("Description", "Schedule", "EventBatchingCondition"))
    watched = {_node(condition) for condition in wanted.definition.get("Predicate", {}).get("Conditions", ())}
    for condition in current.get("Predicate", {}).get("Conditions", ()):
        if _node(condition) not in watched:
            yield f"the condition on {_node(condition)!r}"
    actions = {_node(action): action for action in wanted.definition["Actions"]}
    for action in current.get("Actions", ()):
        node = _node(action)
        if node not in actions:
            yield f"the action {node!r}"
            continue
        arguments = action.get("Arguments", {})
        lacking = [*_missing(action, actions[node], _ACTION_MEMBERS)]
        lacking += [name for name in arguments if name not in actions[node].get("Arguments", {})]
        yield from (f"{member} of {node!r}" for member in lacking)


def _missing(current: Json, wanted: Json, members: tuple[str, ...]) -> Iterator[str]:
    return (member for member in members if current.get(member) and member not in wanted)


def _node(part: Json) -> str:
    return str(part.get("JobName") or part.get("CrawlerName"))
