# Generated from proto/ by "npm run generate:python". Do not edit.
from .pool import load

load(globals(), b'\n\x1freach_mesh/_wire/feedback.proto\x12\x14agentreach.router.v1"D\n\x13GiveFeedbackRequest\x12\x17\n\x07task_id\x18\x01 \x01(\tR\x06taskId\x12\x14\n\x05score\x18\x02 \x01(\x01R\x05score"Q\n\x14GiveFeedbackResponse\x12\x14\n\x05agent\x18\x01 \x01(\tR\x05agent\x12#\n\ragent_version\x18\x02 \x01(\tR\x0cagentVersion2x\n\x0fFeedbackService\x12e\n\x0cGiveFeedback\x12).agentreach.router.v1.GiveFeedbackRequest\x1a*.agentreach.router.v1.GiveFeedbackResponseb\x06proto3')
