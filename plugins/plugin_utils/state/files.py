"""Typed values in files. Each task is a process of its own, and the tasks of several hosts run at once."""

from __future__ import annotations

import contextlib
import fcntl
import os
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")


@contextlib.contextmanager
def exclusive(path: Path) -> Iterator[None]:
    with path.with_name(f"{path.name}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


class Record(Generic[T]):
    def __init__(self, path: Path, empty: Callable[[], T]) -> None:
        self._path, self._empty = path, empty

    def read(self) -> T:
        try:
            value: T = pickle.loads(self._path.read_bytes())
        except FileNotFoundError:
            return self._empty()
        return value

    @contextlib.contextmanager
    def edit(self) -> Iterator[T]:
        """Other tasks wait until the block ends, and so would a second edit inside it."""
        with exclusive(self._path):
            value = self.read()
            yield value
            draft = self._path.with_name(f"{self._path.name}.{os.getpid()}")
            draft.write_bytes(pickle.dumps(value))
            draft.replace(self._path)


class Log(Generic[T]):
    """A list that only grows. Adding to it costs the same with a thousand hosts."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __bool__(self) -> bool:
        return self._path.exists()

    def add(self, *values: T) -> None:
        if values:
            with exclusive(self._path), self._path.open("ab") as file:
                file.writelines(map(pickle.dumps, values))

    def read(self) -> list[T]:
        values = []
        if self:
            with exclusive(self._path), self._path.open("rb") as file:
                while file.peek():
                    values.append(pickle.load(file))
        return values
