import fastpr

from ..cases import Case

CASES = {
    "SVC": Case(fastpr.SVC()),
    "STM": Case(fastpr.STM()),
}
