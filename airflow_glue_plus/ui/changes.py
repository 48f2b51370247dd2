"""One change to a draft. The draft lives in the browser, which sends its text and gets the new text back."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from airflow_glue_plus.dqdl import describe, parse_rule
from airflow_glue_plus.dqdl.form import Fields, from_fields, to_fields
from airflow_glue_plus.dqdl.tree import AnyRule
from airflow_glue_plus.errors import InputError
from airflow_glue_plus.quality.rule_sources import bare, severity_of
from airflow_glue_plus.ui.draft import Draft, Entry

# Glue's limit for the text of a ruleset.
MAX_TEXT = 65_536


class Change(BaseModel):
    """``add`` and ``replace`` take their rules from a form's ``fields``, or as ``dqdl``."""

    action: Literal["add", "replace", "delete", "activate", "deactivate"]
    index: int = Field(default=0, ge=0)
    fields: Fields | None = None
    dqdl: list[str] = Field(default_factory=list, max_length=2000)


class DraftRequest(BaseModel):
    text: str = ""
    change: Change | None = None


def apply(request: DraftRequest) -> dict[str, Any]:
    """The text after the change, and its rules in words. Without a change, the text comes back as it is."""
    text = _within_limit(request.text)
    draft = Draft.read(text)
    if request.change:
        draft = _changed(draft, request.change)
        text = _within_limit(str(draft))
    ruleset = draft.ruleset()
    rules = [
        {
            "dqdl": str(rule),
            "words": describe(rule),
            "active": entry.active,
            "severity": severity_of(ruleset.labels_of(rule)),
            "fields": (fields := to_fields(rule)) and asdict(fields),
        }
        for entry, rule in zip(draft.entries, ruleset.rules, strict=True)
    ]
    return {"text": text, "rules": rules, "warnings": ruleset.warnings}


def _changed(draft: Draft, change: Change) -> Draft:
    entries = list(draft.entries)
    if change.action == "add":
        return draft.with_entries([*entries, *(Entry(str(rule)) for rule in _new_rules(draft, change))])
    if change.index >= len(entries):
        raise InputError(f"The ruleset has no rule number {change.index + 1}.")
    old = entries[change.index]
    if change.action == "replace":
        first, *rest = map(str, _new_rules(draft, change))
        new = [replace(old, code=first), *(Entry(code, old.active) for code in rest)]
    else:
        new = [] if change.action == "delete" else [replace(old, active=change.action == "activate")]
    entries[change.index : change.index + 1] = new
    if not new and change.index < len(entries):  # the comments above may be the heading of the rules that follow
        entries[change.index] = replace(entries[change.index], above=old.above + entries[change.index].above)
    return draft.with_entries(entries)


def _new_rules(draft: Draft, change: Change) -> list[AnyRule]:
    _within_limit(repr(change.fields) + "".join(change.dqdl))
    rules: list[AnyRule] = [*from_fields(change.fields)] if change.fields else [*map(parse_rule, change.dqdl)]
    if not rules:
        raise InputError("There is no rule to add.")
    replaced = change.index if change.action == "replace" else None
    present = {bare(rule) for index, rule in enumerate(draft.ruleset().rules) if index != replaced}
    fresh = [rule for rule in rules if bare(rule) not in present]
    if not fresh:
        raise InputError(f"The ruleset already has {'these rules' if len(rules) > 1 else 'this rule'}.")
    return fresh


def _within_limit(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise InputError(f"Glue stores at most {MAX_TEXT:,} characters in a ruleset. Put some rules in another one.")
    return text
