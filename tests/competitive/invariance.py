import fastpr

from ..cases import Case

CASES = {
    "KMeans": Case(fastpr.KMeans(4, random_state=0)),
    "OnlineKMeans": Case(fastpr.OnlineKMeans(4, random_state=0)),
    "LVQ": Case(fastpr.LVQ(random_state=0)),
    "SOM": Case(fastpr.SOM((4, 5), random_state=0)),
    "SOMClassifier": Case(fastpr.SOMClassifier((4, 5), random_state=0)),
}
