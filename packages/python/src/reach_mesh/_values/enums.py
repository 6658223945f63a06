from collections.abc import Iterable
from typing import Generic, Protocol, TypeVar, cast

Name = TypeVar("Name", bound=str)
Number = TypeVar("Number", bound=int, covariant=True)


class _Enum(Protocol[Number]):
    def items(self) -> Iterable[tuple[str, Number]]: ...


class EnumNames(Generic[Name, Number]):
    """A protobuf enum's values as users see them: `TASK_STATE_TIMED_OUT` is "timed_out"."""

    def __init__(self, enum: _Enum[Number]) -> None:
        (unspecified, _), *known = enum.items()
        prefix = unspecified.removesuffix("UNSPECIFIED")
        self._numbers = {cast(Name, key.removeprefix(prefix).lower()): number for key, number in known}
        self._names: dict[int, Name] = {number: name for name, number in self._numbers.items()}
        self.names = list(self._numbers)

    def name_of(self, number: int, otherwise: str = "unknown") -> Name:
        """`otherwise` is for a value that is unspecified, or from a newer mesh."""
        return self._names.get(number, cast(Name, otherwise))

    def number_of(self, name: Name) -> Number:
        return self._numbers[name]

    def numbers_of(self, names: Name | Iterable[Name] | None) -> list[Number]:
        listed = [names] if isinstance(names, str) else names or []
        return [self._numbers[name] for name in listed]
