"""`mesh.config`, for both sides."""

from reach_mesh._config import calls
from reach_mesh._facade import Facade, awaitable, blocking


class Config(Facade):
    """The namespace's policies, limits, actions and workflows. Each change makes a version; version 0 is empty."""

    apply = blocking(calls.apply)
    get = blocking(calls.get)
    history = blocking(calls.history)
    rollback = blocking(calls.rollback)


class AsyncConfig(Facade):
    """The namespace's policies, limits, actions and workflows. Each change makes a version; version 0 is empty."""

    apply = awaitable(calls.apply)
    get = awaitable(calls.get)
    history = awaitable(calls.history)
    rollback = awaitable(calls.rollback)


class Configuring(Facade):
    @property
    def config(self) -> Config:
        return Config(self._core)


class AsyncConfiguring(Facade):
    @property
    def config(self) -> AsyncConfig:
        return AsyncConfig(self._core)
