from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fastpr import AuthorshipAttributor
from tests.datasets import has_data, load_texts

from . import Job


def percent_right(model):
    return 100 * model.fit(*load_texts("c10/train")).score(*load_texts("c10/test"))


JOBS = [
    Job(
        "`AuthorshipAttributor` c10",
        "% right",
        lambda _: percent_right(AuthorshipAttributor()),
        "tf-idf and LinearSVC",
        lambda seed: percent_right(make_pipeline(TfidfVectorizer(), LinearSVC(random_state=seed))),
        n_seeds=1,
    )
] * has_data()
