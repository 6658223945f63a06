# Generated from proto/ by "npm run generate:python". Do not edit.
from . import task_pb2
from .pool import load

load(globals(), b'\n\x1breach_mesh/_wire/step.proto\x12\x14agentreach.router.v1\x1a\x1breach_mesh/_wire/task.proto"(\n\x12RecallStepsRequest\x12\x12\n\x04keys\x18\x01 \x03(\tR\x04keys"O\n\x13RecallStepsResponse\x128\n\x05steps\x18\x01 \x03(\x0b2".agentreach.router.v1.RecalledStepR\x05steps"\xb1\x01\n\x0cRecalledStep\x123\n\x06result\x18\x01 \x01(\x0b2\x1b.agentreach.task.v1.PayloadR\x06result\x129\n\x07entries\x18\x02 \x01(\x0b2\x1f.agentreach.task.v1.StepEntriesR\x07entries\x121\n\x05error\x18\x03 \x01(\x0b2\x1b.agentreach.task.v1.FailureR\x05error2q\n\x0bStepService\x12b\n\x0bRecallSteps\x12(.agentreach.router.v1.RecallStepsRequest\x1a).agentreach.router.v1.RecallStepsResponseb\x06proto3')
