import fastpr

from ..cases import Case

CASES = {
    "AdaBoost": Case(fastpr.AdaBoost()),
}
