from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fastpr import AuthorshipAttributor
from tests.datasets import has_data, load_texts

from ..authorship_corpora import known_novels, novels, questioned
from . import Job


def c10():
    return load_texts("c10/train"), load_texts("c10/test")


def english():
    return known_novels(novels("en"), 2), questioned(novels("en"), 2, 500)


def job(name, load):
    def percent_right(model):
        known, test = load()
        return 100 * model.fit(*known).score(*test)

    return Job(
        f"`AuthorshipAttributor` {name}",
        "% right",
        lambda _: percent_right(AuthorshipAttributor()),
        "tf-idf and LinearSVC",
        lambda seed: percent_right(make_pipeline(TfidfVectorizer(), LinearSVC(random_state=seed))),
        n_seeds=1,
    )


JOBS = [job("c10", c10), job("500 words of English novels", english)] * has_data()
