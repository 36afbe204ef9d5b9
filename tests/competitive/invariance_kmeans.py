import fastpr

from ..cases import Case

CASES = {
    "KMeans": Case(fastpr.KMeans(4, random_state=0)),
}
