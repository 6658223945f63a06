from contextlib import contextmanager

import pytest

from reach_mesh import ReachError


@contextmanager
def refused(reason, words=""):
    with pytest.raises(ReachError) as caught:
        yield caught
    assert caught.value.reason == reason, caught.value
    assert words in caught.value.message
