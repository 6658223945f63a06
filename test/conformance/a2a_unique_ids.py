"""A pytest plugin for the A2A compatibility kit, which gives each of its tests message ids of its own.

The kit ends every id with one suffix for the whole run, so many tests send the very same message and expect a new
task. The gateway takes that for a retry. This draws the suffix for each test, and changes no request otherwise.
"""

import uuid

from tck.requirements import base


def pytest_runtest_setup() -> None:
    base._SESSION = uuid.uuid4().hex[:8]
