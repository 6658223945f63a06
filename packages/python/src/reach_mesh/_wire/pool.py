"""Loads the generated modules beside this one.

They use a descriptor pool of their own, so they clash with nobody's `google.rpc`, nor with stubs that a user makes from
the same protos. They hold only descriptors, which every protobuf runtime reads, and so state no version of one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from google.protobuf import any_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.internal import builder
from google.protobuf.message import Message

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)

_pool = descriptor_pool.DescriptorPool()
_pool.AddSerializedFile(any_pb2.DESCRIPTOR.serialized_pb)


@dataclass(frozen=True, slots=True)
class Method(Generic[Request, Response]):
    path: str
    request: type[Request]
    serialize: Callable[[Request], bytes]
    parse: Callable[[bytes], Response]


def load(module: dict[str, Any], serialized: bytes) -> None:
    file = module["DESCRIPTOR"] = _pool.AddSerializedFile(serialized)
    builder.BuildMessageAndEnumDescriptors(file, module)
    builder.BuildTopDescriptorsAndMessages(file, module["__name__"], module)
    for name, service in file.services_by_name.items():
        methods = {re.sub(r"(?<!^)(?=[A-Z])", "_", rpc.name).lower(): _method_of(rpc) for rpc in service.methods}
        module[name] = type(name, (), methods)


def _method_of(rpc: MethodDescriptor) -> Method[Any, Any]:
    request, response = (message_factory.GetMessageClass(kind) for kind in (rpc.input_type, rpc.output_type))
    path = f"/{rpc.containing_service.full_name}/{rpc.name}"
    return Method(path, request, request.SerializeToString, response.FromString)
