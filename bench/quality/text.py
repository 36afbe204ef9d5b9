from sklearn.feature_extraction import text as sklearn_text
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fastpr
from fastpr import AuthorshipAttributor
from tests.datasets import has_data, load_texts

from ..authorship_corpora import known_novels, novels, questioned
from . import Job


def c10():
    return load_texts("c10/train"), load_texts("c10/test")


def english():
    return known_novels(novels("en"), 2), questioned(novels("en"), 2, 500)


def percent_right(model, load):
    known, test = load()
    return 100 * model.fit(*known).score(*test)


def with_svm(vectorizer, load):
    return lambda seed: percent_right(
        make_pipeline(vectorizer(), LinearSVC(random_state=seed)), load
    )


def job(name, load):
    return Job(
        f"`AuthorshipAttributor` {name}",
        "% right",
        lambda _: percent_right(AuthorshipAttributor(), load),
        "tf-idf and LinearSVC",
        with_svm(sklearn_text.TfidfVectorizer, load),
        n_seeds=1,
    )


def vectorizer_job(kind):
    ours, theirs = (with_svm(getattr(module, kind), c10) for module in (fastpr, sklearn_text))
    return Job(f"`{kind}` c10, before LinearSVC", "% right", ours, "sklearn", theirs, n_seeds=1)


JOBS = [
    job("c10", c10),
    job("500 words of English novels", english),
    *map(vectorizer_job, ("CountVectorizer", "TfidfVectorizer")),
] * has_data()
