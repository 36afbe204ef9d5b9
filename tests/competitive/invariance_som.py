import fastpr

from ..cases import Case

CASES = {
    "SOM": Case(fastpr.SOM((4, 5), random_state=0)),
    "SOMClassifier": Case(fastpr.SOMClassifier((4, 5), random_state=0)),
}
