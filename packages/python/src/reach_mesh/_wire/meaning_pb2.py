# Generated from proto/ by "npm run generate:python". Do not edit.
from .pool import load

load(globals(), b'\n\x1ereach_mesh/_wire/meaning.proto\x12\x16agentreach.registry.v1"H\n\x16CompareMeaningsRequest\x12\x14\n\x05query\x18\x01 \x01(\tR\x05query\x12\x18\n\x07digests\x18\x02 \x01(\x0cR\x07digests"l\n\x17CompareMeaningsResponse\x12\x1b\n\thas_model\x18\x01 \x01(\x08R\x08hasModel\x12\x1a\n\x08nearness\x18\x02 \x03(\x02R\x08nearness\x12\x18\n\x07warning\x18\x03 \x01(\tR\x07warning2\x84\x01\n\x0eMeaningService\x12r\n\x0fCompareMeanings\x12..agentreach.registry.v1.CompareMeaningsRequest\x1a/.agentreach.registry.v1.CompareMeaningsResponseb\x06proto3')
