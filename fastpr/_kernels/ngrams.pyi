from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

class Analyzer(IntEnum):
    CHARACTERS = 0
    PADDED_WORDS = 1
    WORDS = 2

class Lexicon:
    size: int
    frozen: bool
    def fix(self, ngrams: list[str]) -> None: ...
    def absorb(self, other: Lexicon) -> NDArray[Any]: ...
    def sort(self, numbers: NDArray[Any]) -> None: ...
    def strings(self, numbers: NDArray[Any]) -> list[str]: ...

class Counter:
    lexicon: Lexicon
    def __init__(
        self, lexicon: Lexicon, analyzer: int, min_n: int, max_n: int, shortest_word: int
    ) -> None: ...
    def count(self, texts: list[str]) -> tuple[NDArray[Any], NDArray[Any]]: ...
