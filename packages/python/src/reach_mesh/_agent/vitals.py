import math
import os
import sys
import time
from pathlib import Path

from reach_mesh._wire.registry_pb2 import Vitals

_MIN_SPAN = 0.05
"""Over a shorter span, CPU time says more about the scheduler than about the load."""
_CGROUP = Path("/sys/fs/cgroup")


class VitalsMeter:
    """Measures what this process uses, as shares of what it may use. Its first span begins when it is made."""

    def __init__(self) -> None:
        self._at = time.monotonic()
        self._used = time.process_time()
        self._cpu = 0.0

    def read(self) -> Vitals:
        at, used = time.monotonic(), time.process_time()
        if at - self._at >= _MIN_SPAN:
            self._cpu = min(1.0, (used - self._used) / (at - self._at) / _processors())
            self._at, self._used = at, used
        return Vitals(cpu=self._cpu, memory=min(1.0, _memory_share()))


def _processors() -> float:
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota = _numbers(_CGROUP / "cpu.max")
    return min(count, quota[0] / quota[1] if len(quota) == 2 else math.inf)


def _memory_share() -> float:
    """0 where there is no /proc: the standard library knows only the peak, which would never come down."""
    pages = _numbers(Path("/proc/self/statm"))
    if not pages:
        return 0.0
    page = os.sysconf("SC_PAGE_SIZE")
    return pages[1] * page / min([os.sysconf("SC_PHYS_PAGES") * page, *_numbers(_CGROUP / "memory.max")])


def _numbers(path: Path) -> list[int]:
    """Those in one of the kernel's files, if it is there. A limit that is not set is the word `max`."""
    try:
        return [int(word) for word in path.read_bytes().split() if word.isdigit()]
    except OSError:
        return []
