"""What is told of a namespace's configuration."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

ConfigAction = Literal["added", "changed", "removed"]


@dataclass(frozen=True, slots=True)
class ConfigDocument:
    kind: str
    """Such as "Policy", "Limit", "Action" or "Workflow"."""
    name: str
    """A Policy's is its capability."""
    yaml: str
    """In one spelling and order, with no comments. Applying it changes nothing."""
    file: str
    """The file that last changed it."""


@dataclass(frozen=True, slots=True)
class ConfigSnapshot:
    version: int
    documents: list[ConfigDocument]
    """By kind and name."""


@dataclass(frozen=True, slots=True)
class ConfigChange:
    kind: str
    name: str
    action: ConfigAction
    before: str | None
    """The document's YAML, like `after`. The history has neither."""
    after: str | None


@dataclass(frozen=True, slots=True)
class ConfigProblem:
    file: str
    line: int
    """From 1, as is `column`."""
    column: int
    message: str


@dataclass(frozen=True, slots=True)
class ConfigOutcome:
    version: int
    """The version that was made, or else the latest."""
    changes: list[ConfigChange]
    """With none, no version was made. On a dry run, those that would be made."""
    warnings: list[ConfigProblem]
    """What is allowed but may be a mistake, such as a Policy for a capability that no agent has registered."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ConfigVersion:
    version: int
    created_at: datetime
    author: str
    restored_version: int | None
    """For a rollback, the version whose documents it took."""
    changes: list[ConfigChange]
