import mimetypes
import os
from pathlib import Path
from typing import Any

from reach_mesh._values.options import check_options, mistyped, text


class File:
    """Bytes with a media type and, unless `name` is `None`, a name. It can stand anywhere in a payload.

    A name is its sender's text: never use it as a path unchecked.
    """

    # It is no dataclass, since Pydantic would dump one as a dict.
    __slots__ = ("_data", "_media_type", "_name")
    __module__ = "reach_mesh"

    def __init__(self, data: bytes | bytearray | memoryview, name: str | None = None, media_type: str = "") -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise mistyped("the data of a File", data, "bytes (File.read takes a path)")
        check_options("a File", {"name": name, "media_type": media_type}, {"name": text, "media_type": text})
        self._data = bytes(data)
        self._name = name
        self._media_type = media_type

    @classmethod
    def read(cls, path: str | os.PathLike[str], media_type: str | None = None) -> "File":
        """The file at `path`, by default with the media type that its name suggests."""
        file = Path(path)
        return cls(file.read_bytes(), file.name, media_type or mimetypes.guess_type(file)[0] or "")

    @property
    def data(self) -> bytes:
        return self._data

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def media_type(self) -> str:
        """Such as "image/png"; empty if it is not known."""
        return self._media_type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, File) and self._parts() == other._parts()

    def __hash__(self) -> int:
        return hash(self._parts())

    def __repr__(self) -> str:
        return f"File(<{len(self._data)} bytes>, name={self._name!r}, media_type={self._media_type!r})"

    def _parts(self) -> tuple[object, ...]:
        return self._name, self._media_type, self._data

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        return {"type": "is-instance", "cls": cls}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: object, handler: object) -> dict[str, str]:
        return {"type": "string", "format": "binary"}
