"""Every SDK must give the same names: models and prompts remember them. docs/tools.md states the rule."""

import hashlib
import re

_MAX_LENGTH = 64
_HASH_LENGTH = 16
_HASH_MARK = "___"
"""No plain name holds it, so a hashed name is never another capability's plain one."""
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[._-][A-Za-z0-9]+)*")


def tool_name(capability: str) -> str:
    spelled = capability.replace(".", "__")
    if len(spelled) <= _MAX_LENGTH and _PLAIN.fullmatch(capability):
        return spelled
    words = "_".join(re.findall("[A-Za-z0-9]+", capability))
    readable = words if words[:1].isalpha() else f"tool_{words}"
    readable = readable[: _MAX_LENGTH - len(_HASH_MARK) - _HASH_LENGTH].removesuffix("_")
    return readable + _HASH_MARK + hashlib.sha256(capability.encode()).hexdigest()[:_HASH_LENGTH]
