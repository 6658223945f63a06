import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from reach_mesh._caller.draft import Draft
from reach_mesh._protocol.batching import backoff, split_batch
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import FRAME_BYTES

RESEND = 60.0
"""Half the time for which the mesh knows that a final task's id is taken, so that a resend never runs it again."""


class Submitter(Protocol):
    def stored(self, earlier_id: str | None, ended: bool) -> None:
        """`earlier_id` names the task that has a duplicate's key. `ended` is true for a child that is final."""

    def failed(self, error: ReachError) -> None: ...


@dataclass(eq=False, slots=True)
class Submission:
    ref: int
    draft: Draft
    call: bool
    submitter: Submitter
    since: float
    lane: "_Lane | None"
    sends: int = 0
    trouble: str | None = None
    """Why the last send came to nothing."""
    unwaits_before: int = 0
    """How many frames with unwaits its stream had carried when it was sent."""


@dataclass(eq=False, slots=True)
class _Lane:
    """The unanswered submits of one ordering key, in order.

    A router keeps their order only within a frame, so as many as fit go in one, and the rest wait for all its answers.
    """

    key: str
    members: dict[Submission, None] = field(default_factory=dict)
    on_their_way: set[Submission] = field(default_factory=set)
    rests_until: float | None = None
    """Set when one was refused for now: the time at which the lane is due again."""


class Submissions:
    """The submits that no router has answered.

    Each is due to be sent, resting after a refusal, or on its way; those with an ordering key are so as one lane.
    """

    def __init__(self) -> None:
        self._unanswered: dict[int, Submission] = {}
        self._lanes: dict[str, _Lane] = {}
        self._due: dict[Submission | _Lane, None] = {}
        self._resting: dict[Submission | _Lane, float] = {}
        self._last_ref = 0

    @property
    def has_due(self) -> bool:
        return bool(self._due)

    @property
    def has_held(self) -> bool:
        """Whether any is held up, and so needs `tick`."""
        return bool(self._due or self._resting)

    def add(self, draft: Draft, call: bool, submitter: Submitter, since: float) -> Submission:
        ref = self._last_ref = (self._last_ref + 1) % 2**30
        lane = None if draft.ordering_key is None else self._lane_of(draft.ordering_key)
        submission = self._unanswered[ref] = Submission(ref, draft, call, submitter, since, lane)
        if lane:
            lane.members[submission] = None
        else:
            self._due[submission] = None
        return submission

    def get(self, ref: int) -> Submission | None:
        return self._unanswered.get(ref)

    def remove(self, submission: Submission) -> None:
        if self._unanswered.pop(submission.ref, None) is None:
            return
        if lane := submission.lane:
            del lane.members[submission]
            if lane.members:
                self._answered(lane, submission)
                return
            del self._lanes[lane.key]
        self._due.pop(lane or submission, None)
        self._resting.pop(lane or submission, None)

    def take_due(self, max_tasks: int, now: float) -> list[Submission]:
        """One frame's worth, oldest first. They count as sent."""
        taken = []
        for submission in next(split_batch(self._each_due(), lambda one: one.draft.bytes, FRAME_BYTES, max_tasks), []):
            if submission.sends and now - submission.since >= RESEND:
                self._expire(submission, submission.trouble or "the stream broke")
                continue
            self._due.pop(submission.lane or submission, None)
            if submission.lane:
                submission.lane.on_their_way.add(submission)
            submission.sends += 1
            taken.append(submission)
        return taken

    def rest(self, submission: Submission, trouble: str, now: float) -> None:
        submission.trouble = trouble
        until = now + backoff(submission.sends, 0.1, 2.0)
        if lane := submission.lane:
            lane.rests_until = lane.rests_until or until
            self._answered(lane, submission)
        else:
            self._resting[submission] = until

    def reset(self) -> None:
        """The stream broke: all are due again, in their first order."""
        self._resting.clear()
        for lane in self._lanes.values():
            lane.on_their_way.clear()
            lane.rests_until = None
        self._due = dict.fromkeys(submission.lane or submission for submission in self._unanswered.values())

    def tick(self, now: float, outage: str | None) -> None:
        """Wakes those that have rested. In an `outage`, which says what is wrong, it fails the overdue."""
        for rested in [one for one, due_at in self._resting.items() if due_at <= now]:
            del self._resting[rested]
            self._due[rested] = None
        oldest = next(iter(self._unanswered.values()), None)
        if outage is None or oldest is None or now - oldest.since < RESEND:
            return
        for submission in [one for one in self._unanswered.values() if now - one.since >= RESEND]:
            self._expire(submission, outage)

    def fail_all(self, error: ReachError) -> None:
        for submission in list(self._unanswered.values()):
            self.remove(submission)
            submission.submitter.failed(copy.copy(error))

    def _lane_of(self, key: str) -> _Lane:
        lane = self._lanes.get(key)
        if lane is None:
            lane = self._lanes[key] = _Lane(key)
            self._due[lane] = None
        return lane

    def _each_due(self) -> Iterator[Submission]:
        for due in self._due:
            if isinstance(due, _Lane):
                yield from due.members
            else:
                yield due

    def _answered(self, lane: _Lane, submission: Submission) -> None:
        """The last answer to a frame lets its lane go on."""
        if submission not in lane.on_their_way:
            return
        lane.on_their_way.remove(submission)
        if lane.on_their_way:
            return
        if lane.rests_until is None:
            self._due[lane] = None
        else:
            self._resting[lane] = lane.rests_until
        lane.rests_until = None

    def _expire(self, submission: Submission, cause: str) -> None:
        self.remove(submission)
        id = submission.draft.id
        advice = f'it may be stored all the same: see "reach task {id}"' if submission.sends else "it was never sent"
        message = f"no router confirmed the task within {RESEND:g} s ({cause}); {advice}"
        submission.submitter.failed(ReachError("UNAVAILABLE", message, task_id=id))
