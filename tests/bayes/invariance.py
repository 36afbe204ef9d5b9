import fastpr

from ..cases import Case

CASES = {
    "NaiveBayes": Case(fastpr.NaiveBayes()),
}
