# Generated from proto/ by "npm run generate:python". Do not edit.
from . import token_pb2
from .pool import load

load(globals(), b'\n\x1freach_mesh/_wire/identity.proto\x12\x14agentreach.router.v1\x1a\x1creach_mesh/_wire/token.proto"\x0f\n\rWhoAmIRequest"\x9d\x01\n\x0eWhoAmIResponse\x12\x1c\n\tnamespace\x18\x01 \x01(\tR\tnamespace\x12\x1a\n\x08identity\x18\x02 \x01(\tR\x08identity\x12\x19\n\x08token_id\x18\x03 \x01(\tR\x07tokenId\x126\n\x06rights\x18\x04 \x01(\x0b2\x1e.agentreach.registry.v1.RightsR\x06rights2f\n\x0fIdentityService\x12S\n\x06WhoAmI\x12#.agentreach.router.v1.WhoAmIRequest\x1a$.agentreach.router.v1.WhoAmIResponseb\x06proto3')
