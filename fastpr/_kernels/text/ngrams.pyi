from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

class Analyzer(IntEnum):
    CHARACTERS = 0
    PADDED_WORDS = 1
    WORDS = 2
    TOKENS = 3

TOKEN_END: str

class Lexicon:
    size: int
    readonly: bool
    def fix(self, ngrams: list[str]) -> None: ...
    def drop_table(self) -> None: ...
    def absorb(self, other: Lexicon) -> NDArray[Any]: ...
    def sorted(self, unsorted: NDArray[Any]) -> NDArray[Any]: ...
    def strings(self, numbers: NDArray[Any]) -> list[str]: ...

class Counter:
    lexicon: Lexicon
    is_interrupted: bool
    def __init__(
        self,
        lexicon: Lexicon,
        analyzer: int,
        min_n: int,
        max_n: int,
        shortest_word: int,
        collapses: bool,
    ) -> None: ...
    def count(self, texts: list[str]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
