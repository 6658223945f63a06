"""The Python driver, on an SDK with the mistakes that a new one might make. The suite must find each."""

import json

import python

from reach_mesh._agent import attempt
from reach_mesh._caller import draft
from reach_mesh._connection.lineage import Lineage

draft.compact = lambda value: json.dumps(value, ensure_ascii=False)
Lineage.child_wrote = lambda *_: None
attempt.Attempt.blame_child = lambda *_: None

python.main()
