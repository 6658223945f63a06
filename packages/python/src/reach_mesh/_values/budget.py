from dataclasses import asdict, dataclass
from typing import Literal

from reach_mesh._protocol.limits import MAX_SAFE_INTEGER
from reach_mesh._values.options import check_options, integer, is_number, mistyped, rule
from reach_mesh._wire import task_pb2 as wire


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    """The most that a tree of tasks, or a named batch, may spend. What is left out is not bounded."""

    tokens: int | None = None
    """Input and output tokens together."""
    cost: float | None = None
    """In the one currency of the mesh."""
    tasks: int | None = None


@dataclass(frozen=True, slots=True)
class BudgetStatus:
    """A budget, and how much of it is gone."""

    of: Literal["task", "batch"]
    """Whose it is: that of the tree under the task whose id is `name`, or of the batch of that name."""
    name: str
    limit: Budget
    spent: Budget | None
    """`None` from a day after the last task that spent from a tree's budget has ended."""


_RULES = {
    "tokens": integer(1, MAX_SAFE_INTEGER),
    # Accounts count cost in billionths.
    "cost": rule("a number from 0.000000001 to 9000000", lambda value: is_number(value) and 1e-9 <= value <= 9e6),
    "tasks": integer(1, MAX_SAFE_INTEGER),
}


def budget_rule(what: str, value: object) -> None:
    if not isinstance(value, Budget):
        raise mistyped(what, value, "a Budget, such as Budget(tokens=10_000)")
    check_options("a budget", asdict(value), _RULES)


def budget_message(budget: Budget) -> wire.Budget:
    return wire.Budget(tokens=budget.tokens, cost=budget.cost, tasks=budget.tasks)


def to_budget(message: wire.Budget) -> Budget:
    return Budget(**{field.name: value for field, value in message.ListFields()})


def to_budget_status(status: wire.BudgetStatus) -> BudgetStatus:
    spent = to_budget(status.spent) if status.HasField("spent") else None
    if status.HasField("batch"):
        return BudgetStatus("batch", status.batch, to_budget(status.limit), spent)
    return BudgetStatus("task", status.task_id, to_budget(status.limit), spent)
