from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

class Unit(IntEnum):
    CHARACTERS = 0
    PADDED_WORDS = 1
    WORDS = 2
    ALPHANUMERICS = 3
    TOKENS = 4
    GIVEN_TOKENS = 5

class Vocabulary:
    size: int
    def __init__(self, ngrams: Iterable[str] = (), fixed: bool = False) -> None: ...
    def drop_table(self) -> None: ...
    def merge(self, other: Vocabulary) -> NDArray[Any]: ...
    def sorted(self, unsorted: NDArray[Any]) -> NDArray[Any]: ...
    def strings(self, ids: NDArray[Any]) -> list[str]: ...

class Counter:
    vocabulary: Vocabulary
    def __init__(
        self,
        vocabulary: Vocabulary,
        check_cancelled: Callable[[], None],
        unit: int,
        min_n: int,
        max_n: int,
        min_word_length: int,
        collapse_whitespace: bool,
        unmasked: Iterable[str] | None,
        stop_words: Iterable[str],
    ) -> None: ...
    def count(self, texts: list[str]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
