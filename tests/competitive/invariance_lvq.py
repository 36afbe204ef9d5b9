import fastpr

from ..cases import Case

CASES = {
    "OnlineKMeans": Case(fastpr.OnlineKMeans(4, random_state=0)),
    "LVQ": Case(fastpr.LVQ(random_state=0)),
}
