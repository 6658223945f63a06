"""The methods that explain, for both sides."""

from reach_mesh._connection.current_task import refuse_under_test
from reach_mesh._diagnosis.doctor import DoctorFinding, doctor
from reach_mesh._diagnosis.explanation import why
from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._tracing.read import trace


class Diagnosing(Facade):
    why = blocking(why)
    trace = blocking(trace)

    def doctor(self) -> list[DoctorFinding]:
        """Examines each router, and all that it relies on. A part that is down is a finding, so none need be up."""
        refuse_under_test()
        return run_blocking(lambda: doctor(self._core.connection))


class AsyncDiagnosing(Facade):
    why = awaitable(why)
    trace = awaitable(trace)

    async def doctor(self) -> list[DoctorFinding]:
        """Examines each router, and all that it relies on. A part that is down is a finding, so none need be up."""
        refuse_under_test()
        return await run_async(lambda: doctor(self._core.connection))
