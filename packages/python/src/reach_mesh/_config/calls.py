from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypedDict

from reach_mesh._config.reports import (
    ConfigAction,
    ConfigChange,
    ConfigDocument,
    ConfigOutcome,
    ConfigProblem,
    ConfigSnapshot,
    ConfigVersion,
)
from reach_mesh._core import Core
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import new_id
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments, whole_text
from reach_mesh._values.enums import EnumNames
from reach_mesh._values.time import time_of
from reach_mesh._wire import config_pb2 as wire
from reach_mesh._wire.config_pb2 import ConfigService


class ConfigFile(TypedDict):
    name: str
    """What messages call it. The mesh never opens it."""
    text: str
    """YAML or JSON, with any number of documents."""


_actions: "EnumNames[ConfigAction, wire.ChangeAction.ValueType]" = EnumNames(wire.ChangeAction)
_version = rules.integer(0, 2**32 - 1)
_positive = rules.integer(1, 2**32 - 1)


def _file(what: str, value: Any) -> None:
    if not isinstance(value, Mapping) or value.keys() != {"name", "text"}:
        raise rules.mistyped(what, value, '{"name": ..., "text": ...}')
    for field, text in value.items():
        whole_text(f"the {field} of {what}", text)


async def apply(
    core: Core, files: Sequence[ConfigFile], *, dry_run: bool = False, prune: bool = False
) -> ConfigOutcome:
    """Adds the files' documents, each in place of any of its kind and name: all of them, or none.

    `prune` also removes every document that they lack. Mistakes raise `INVALID_ARGUMENT`, with `details["problems"]`.
    """
    rules.list_of(_file)("the files of config.apply", files)
    check_arguments("config.apply", locals(), {"dry_run": rules.flag, "prune": rules.flag})
    sent = [wire.File(**file) for file in files]
    request = wire.ApplyConfigRequest(request_id=new_id(), files=sent, dry_run=dry_run, prune=prune)
    result = await core.connection.unary(ConfigService.apply_config, request, principal=core.connection.author())
    if result.HasField("refusal"):
        raise _error_of(result.refusal)
    return _to_outcome(result.outcome)


async def rollback(core: Core, *, version: int | None = None, dry_run: bool = False) -> ConfigOutcome:
    """Makes a new version with the documents of an earlier one, by default the one before the latest."""
    check_arguments("config.rollback", locals(), {"version": _version, "dry_run": rules.flag})
    request = wire.RollbackConfigRequest(request_id=new_id(), version=version, dry_run=dry_run)
    result = await core.connection.unary(ConfigService.rollback_config, request, principal=core.connection.author())
    return _to_outcome(result.outcome)


async def get(core: Core, *, version: int | None = None) -> ConfigSnapshot:
    """The documents of the latest version, or of an earlier one."""
    check_arguments("config.get", locals(), {"version": _version})
    found = await core.connection.unary(ConfigService.get_config, wire.GetConfigRequest(version=version))
    return ConfigSnapshot(found.version, [ConfigDocument(it.kind, it.name, it.yaml, it.file) for it in found.documents])


async def history(core: Core, *, limit: int | None = None, before: int | None = None) -> list[ConfigVersion]:
    """Up to `limit` versions, 20 by default, newest first; with `before`, only those below it."""
    check_arguments("config.history", locals(), {"limit": _positive, "before": _positive})
    request = wire.ListConfigVersionsRequest(before_version=before or 0, limit=limit or 20)
    found: list[ConfigVersion] = []
    while request.limit and request.before_version != 1:
        versions = (await core.connection.unary(ConfigService.list_config_versions, request)).versions
        if not versions:
            break
        found += map(_to_version, versions)
        request.limit -= len(versions)
        request.before_version = versions[-1].version
    return found


def _to_version(version: wire.Version) -> ConfigVersion:
    return ConfigVersion(
        version=version.version,
        created_at=time_of(version.created_at_ms),
        author=version.author,
        restored_version=version.restored_version if version.HasField("restored_version") else None,
        changes=[_to_change(change) for change in version.changes],
    )


def _to_change(change: wire.Change) -> ConfigChange:
    action = _actions.name_of(change.action, "changed")
    return ConfigChange(change.kind, change.name, action, change.before_yaml or None, change.after_yaml or None)


def _to_problem(problem: wire.Problem) -> ConfigProblem:
    return ConfigProblem(problem.file, problem.line, problem.column, problem.message)


def _to_outcome(outcome: wire.Outcome) -> ConfigOutcome:
    return ConfigOutcome(outcome.version, [*map(_to_change, outcome.changes)], [*map(_to_problem, outcome.warnings)])


def _error_of(refusal: wire.Refusal) -> ReachError:
    count = len(refusal.problems) + refusal.omitted
    lines = [f"nothing was applied, because of {count} mistake{'s' if count > 1 else ''}:"]
    lines += (f"{it.file}:{it.line}:{it.column}: {it.message}" for it in refusal.problems)
    if refusal.omitted:
        lines.append(f"and {refusal.omitted} more")
    details = {"problems": [asdict(_to_problem(problem)) for problem in refusal.problems]}
    return ReachError("INVALID_ARGUMENT", "\n".join(lines), details=details)
