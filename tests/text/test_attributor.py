import pickle
import textwrap
import unicodedata

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

from fastpr import AuthorshipAttributor, threads

from ..datasets import data_path, load_texts

METHODS = ["default", "delta", "svm", "stm"]
HABITS = {"Ann": "whilst", "Bo": "gonna", "Zoë": "déjà"}
COMMON = "the of and well-known a to in it was we they that river house, day. Then"


def written_by(author, seed, n_words=300):
    words = [*COMMON.split(), HABITS[author]]
    return " ".join(np.random.default_rng([seed, len(HABITS[author])]).choice(words, n_words))


def known(authors, count=4, n_words=300):
    return [written_by(a, s, n_words) for a in authors for s in range(count)], np.repeat(
        list(authors), count
    )


@pytest.mark.parametrize("authors", [list(HABITS), list(HABITS)[1:]])
@pytest.mark.parametrize("method", METHODS)
def test_every_view_names_the_same_author(method, authors):
    model = AuthorshipAttributor(method=method).fit(*known(authors))
    model, texts = pickle.loads(pickle.dumps(model)), [written_by(a, 99) for a in authors]
    assert model.predict(iter(texts)).tolist() == authors
    assert [ranking[0][0] for ranking in model.rank(texts)] == authors
    scores = model.decision_function(texts)
    assert (scores > 0 if len(authors) == 2 else scores.argmax(axis=1)).tolist() == [
        *range(len(authors))
    ]
    for author, text in zip(authors, texts, strict=True):
        evidence = model.explain(text, 30)
        present = next(item for item in evidence if item.ngram in HABITS[author])
        assert present.occurrences == text.count(present.ngram) > 0
        assert [e.weight for e in evidence] == sorted((e.weight for e in evidence), reverse=True)


def test_the_form_of_a_text_changes_nothing():
    model, text = AuthorshipAttributor().fit(*known(HABITS)), written_by("Zoë", 99)
    forms = [
        text,
        "\ufeff  " + textwrap.fill(text, 31).replace("\n", "\r\n") + "\n",
        unicodedata.normalize("NFD", text).replace(" ", "\xa0"),
    ]
    assert model.rank(forms[:1]) == model.rank(forms[1:2]) == model.rank(forms[2:])


def test_threads_change_no_bit():
    texts, authors = known(HABITS, 20, 3000)

    def answers(n):
        with threads(n), threadpool_limits(n):
            model = AuthorshipAttributor().fit(texts, authors)
            return model.coef_.tobytes(), model.verify(texts[::7]).tobytes()

    assert answers(1) == answers(2)


def test_one_text_each_no_words_and_twins():
    model = AuthorshipAttributor()
    assert model.fit(*known(HABITS, 1)).predict([written_by("Bo", 9)]) == ["Bo"]
    assert model.fit(["?!?!", "😀😀😀"], [1, 2]).predict(["😀😀"]) == [2]
    assert model.fit(["same", "same"], [1, 2]).decision_function(["same"]) == [0]
    assert model.predict_proba([]).shape == (0, 2)
    assert model.predict([]).shape == (0,)
    assert cross_val_score(model, *known(HABITS), cv=2).mean() == 1


def test_bad_input_is_named():
    model = AuthorshipAttributor()
    with pytest.raises(NotFittedError):
        model.predict(["text"])
    for texts, authors, message in (
        (["one", "two"], "aa", "at least 2 authors"),
        (["one", " \n"], "ab", r"texts\[1\] is empty"),
        (["one", "two"], "abc", "inconsistent"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(texts, list(authors))
    with pytest.raises(ValueError, match="groups must"):
        model.fit(["one", "two"], ["a", "b"], [1])
    with pytest.raises(TypeError, match="not a dict"):
        model.fit({"one.txt": "one", "two.txt": "two"}, ["a", "b"])
    with pytest.raises(ValueError, match="2,000 authors"):
        model.fit(list(map(str, range(2001))), list(map(str, range(2001))))
    with pytest.raises(ValueError, match="layout must be one of"):
        AuthorshipAttributor(layout="spiral").fit(*known(HABITS))
    with pytest.raises(TypeError, match="not one str"):
        model.fit(*known(HABITS)).predict("one text")
    with pytest.raises(ValueError, match=r"texts\[1\] shares no n-gram"):
        model.predict(["the", "中文"])


def test_the_disputed_federalist_papers_are_madisons():
    model = AuthorshipAttributor().fit(*load_texts("federalist/known"))
    disputed = [path.read_text("utf-8") for path in data_path("federalist/disputed").glob("*.txt")]
    assert model.predict(disputed).tolist() == ["Madison"] * 12


@pytest.mark.parametrize(
    ("method", "floors"),
    [
        ("default", (81, 70, 66)),
        ("svm", np.subtract((80.8, 64.4, 48.2), 3.5)),
        ("stm", np.subtract((78.0, 68.0, 51.2), 3.5)),
    ],
)
def test_c10_reaches_the_published_figures(method, floors):
    (texts, authors), test = load_texts("c10/train"), load_texts("c10/test")
    for count, floor in zip((50, 10, 5), floors, strict=True):
        rows = np.flatnonzero(np.arange(500) % 50 < count)
        model = AuthorshipAttributor(method=method).fit([texts[i] for i in rows], authors[rows])
        assert 100 * model.score(*test) >= floor
