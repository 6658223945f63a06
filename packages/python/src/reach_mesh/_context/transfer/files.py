import json
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reach_mesh._protocol.errors import ReachError

Place = str | os.PathLike[str] | IO[bytes]
"""A path, or a binary file that is open."""


def name_of(path: str | os.PathLike[str]) -> str:
    return json.dumps(os.fspath(path), ensure_ascii=False)


@contextmanager
def _failing(action: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise ReachError("INVALID_ARGUMENT", f"cannot {action} ({error})") from error


def write_to(destination: Place, lines: Iterable[bytes]) -> None:
    """An export that fails leaves an earlier file of the same name as it was."""
    if not isinstance(destination, str | os.PathLike):
        with _failing("write the export"):
            for line in lines:
                destination.write(line)
        return
    with _failing(f"write {name_of(destination)}"):
        path = Path(destination)
        # A pipe or a device must not be replaced, and nor must a link.
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                file.writelines(lines)
        else:
            _replace(Path(os.path.realpath(path)), lines)


def _replace(path: Path, lines: Iterable[bytes]) -> None:
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.partial")
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def opened(source: Place) -> Iterator[IO[bytes]]:
    """The source as a file that can be read twice. An open file or a pipe is copied to one that has no name."""
    if isinstance(source, str | os.PathLike):
        if os.path.isdir(source):
            raise ReachError("INVALID_ARGUMENT", f"{name_of(source)} is a folder; name a file")
        with _failing(f"read {name_of(source)}"), open(source, "rb") as file:
            if file.seekable():
                yield file
            else:
                with opened(file) as copy:
                    yield copy
        return
    with _failing(f"copy the input to a temporary file in {tempfile.gettempdir()}"), tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        yield copy
