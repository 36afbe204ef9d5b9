"""What must not decide a verdict, and the doubt that comes with one."""

import functools

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from fastpr import AuthorshipAttributor, load, save, zeta
from fastpr.backend.text import mean_shares, ridge_duals, root_rows, row_weights
from fastpr.text._cleaning import clean

AUTHORS = ["Ann", "Bo", "Cy", "Di"]
WORDS = ["".join(row) for row in np.random.default_rng(0).choice(list("aeioudklmnrst"), (400, 4))]


def write(author, work, n_words=2000):
    """Return a text whose odds of words follow its author, and less so its work."""
    habits = np.random.default_rng(author).normal(0, 0.4, 400)
    rng = np.random.default_rng([author, work + 1])
    odds = np.exp(habits + rng.normal(0, 0.2, 400)) / np.arange(5, 405)
    return " ".join(rng.choice(WORDS, n_words, p=odds / odds.sum()))


def corpus():
    return [write(a, w) for a in range(4) for w in range(3)], np.repeat(AUTHORS, 3).tolist()


def questions(n_words, authors=range(4), count=10):
    return [write(a, 10 + w, n_words) for a in authors for w in range(count)]


@functools.cache
def fitted(method="default"):
    return AuthorshipAttributor(method=method).fit(*corpus())


@pytest.mark.parametrize("method", ["default", "delta"])
def test_how_a_work_is_cut_into_files_changes_nothing(method):
    texts, authors = corpus()
    words = " ".join(texts[:3]).split()
    files = [" ".join(words[start : start + 100]) for start in range(0, 6000, 100)]
    model = AuthorshipAttributor(method=method)
    groups = [*np.arange(60) // 20, *range(9)]
    model.fit(files + texts[3:], ["Ann"] * 60 + authors[3:], groups)
    np.testing.assert_array_equal(model.coef_, fitted(method).coef_)


@pytest.mark.parametrize("n_words", [30, 300])
def test_an_author_with_little_text_draws_no_others(n_words):
    texts, authors = corpus()
    model = AuthorshipAttributor().fit([write(0, 0, n_words), *texts[3:]], authors[2:])
    assert np.mean(model.predict(questions(300, [1, 2, 3], 30)) == "Ann") <= 1 / 30


@pytest.mark.parametrize(
    "form",
    [
        "“It’s ﬁne”—she said… “Cœur!”",
        "‘It’s fine’ – she said . . . ‘Coeur!’",
        "«\xa0It'\xads _fine_\u202f» — she\r\nsaid... «\xa0Coeur\xa0!\xa0»",
        "``It's fine'' --- she said... ``Coeur!''",
        'Licence\n*** START OF THE PROJECT GUTENBERG EBOOK A\nB ***\n"It\'s fine"-she said...'
        '"Coeur!"\n***END OF THIS PROJECT GUTENBERG EBOOK A B***\nLicence',
    ],
)
def test_typography_and_boilerplate_are_folded(form):
    assert clean(form) == clean('"It\'s fine"--she said... "Coeur!"')


@pytest.mark.parametrize("method", ["default", "delta"])
def test_copies_and_boilerplate_change_nothing_and_are_noted(method):
    texts, authors = corpus()
    near_copy = texts[4][300:].replace(WORDS[30], WORDS[31])
    texts[0] = f"Terms\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\n{texts[0]}"
    model = AuthorshipAttributor(method=method)
    model.fit([*texts, *texts, near_copy], [*authors, *authors, "Bo"])
    np.testing.assert_array_equal(model.coef_, fitted(method).coef_)
    assert ["Gutenberg" in model.notes_[0], "10 more" in model.notes_[1]] == [True, True]
    assert fitted(method).notes_ == []


def test_a_text_under_two_authors_is_refused():
    texts, authors = corpus()
    with pytest.raises(ValueError, match=r"texts\[12\] and texts\[0\] are the same text"):
        AuthorshipAttributor().fit([*texts, f"Title. {texts[0]}"], [*authors, "Di"])


def test_an_author_of_one_work_is_noted():
    model = AuthorshipAttributor().fit(*corpus(), groups=[0, 0, 0, *range(9)])
    assert model.notes_[0].startswith("Only one work is known by Ann.")


def test_doubt_grows_as_texts_shrink_and_confident_verdicts_are_right():
    confidence = []
    for n_words in (10, 60, 500):
        found = fitted().predict_proba(questions(n_words, count=30))
        np.testing.assert_allclose(found.sum(axis=1), 1)
        right, sure = found.argmax(axis=1) == np.repeat(range(4), 30), found.max(axis=1) >= 0.9
        assert right[sure].sum() >= 0.9 * sure.sum()
        confidence.append(found.max(axis=1).mean())
        assert confidence[-1] == pytest.approx(right.mean(), abs=0.15)
    assert confidence == sorted(confidence)


def test_outsiders_other_languages_and_scraps_get_no_name():
    model = fitted()
    inside, outside = model.verify(questions(1000)), model.verify(questions(1000, range(4, 24), 1))
    assert np.median(outside.sum(axis=1)) < 0.2 < 0.8 < np.median(inside.max(axis=1))
    verdicts = model.verdicts([write(0, 9), write(0, 9)[::-1], write(0, 9, 3)])
    assert [one.status for one in verdicts] == ["attributed", "none of these", "too short"]
    assert not hasattr(fitted("delta"), "verify")


@pytest.mark.parametrize("method", ["default", "delta"])
def test_rolling_finds_a_seam(method):
    windows = fitted(method).rolling(f"{write(1, 9, 3000)} {write(3, 9, 2000)}")
    assert (windows.starts[0], windows.stops[-1]) == (0, 5000)
    assert set(windows.authors[windows.stops <= 3200]) == {"Bo"}
    assert set(windows.authors[windows.starts >= 2800]) == {"Di"}


@pytest.mark.parametrize("method", ["default", "delta"])
def test_the_evidence_adds_up_to_the_margin(method):
    model, text = fitted(method), write(2, 9, 3000)
    scores = model.decision_function([text])[0]
    total = sum(item.weight for item in model._evidence(text, 2, 1))
    assert total == pytest.approx(scores[2] - scores[1], rel=1e-4)


@pytest.mark.parametrize("method", ["default", "delta"])
def test_a_saved_model_keeps_its_verdicts(method, tmp_path):
    save(fitted(method), tmp_path / "model")
    texts = questions(100, count=1)
    assert load(tmp_path / "model").verdicts(texts) == fitted(method).verdicts(texts)


@pytest.mark.parametrize(("distance", "metric"), [("cosine", "cosine"), ("burrows", "cityblock")])
def test_delta_is_the_distance_to_each_authors_mean_z_scores(distance, metric):
    texts = [write(author, work, 500) for author in range(4) for work in range(7)] + [
        write(0, 9, 500)
    ]
    model = AuthorshipAttributor(method="delta", distance=distance, n_words=20)
    words = model.fit(texts[:-1], np.repeat(AUTHORS, 7)).profiles_[0].vectorizer.ngrams_
    shares = np.array([[text.split().count(word) / 500 for word in words] for text in texts])
    Z = (shares - shares[:-1].mean(axis=0)) / shares[:-1].std(axis=0, ddof=1)
    expected = cdist(Z[-1:], Z[:-1].reshape(4, 7, -1).mean(axis=1), metric) / (
        20 if distance == "burrows" else 1
    )
    np.testing.assert_allclose(-model.decision_function(texts[-1:]), expected)


def test_the_duals_are_those_of_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    X, labels, sizes = rng.normal(size=(20, 50)), np.arange(20) % 7 % 3, rng.uniform(0.1, 1, 20)
    duals, intercept = ridge_duals(X @ X.T, labels, sizes, 5)
    weights = row_weights(labels, sizes)
    peer = Ridge(5).fit(X, np.eye(3)[labels], weights / weights.mean())
    ratios = duals.T @ X / peer.coef_
    np.testing.assert_allclose(ratios, ratios[:, :1] * np.ones(50))
    np.testing.assert_allclose(weights @ (X @ X.T @ duals + intercept), 0, atol=1e-12)


@pytest.mark.parametrize("length", [20, 2000])
def test_corrected_roots_have_no_bias_at_any_length(length):
    shares = 1 / np.arange(20, 220)
    draws = np.random.default_rng(0).multinomial(length, shares / shares.sum(), 4000)
    counts = sparse.csr_array(draws.astype(np.float32))
    rows = root_rows(counts, mean_shares(counts, np.ones(4000)))
    assert abs(rows.mean()) < 1e-3


def test_zeta_counts_segments_and_not_words():
    ours, theirs = write(0, 0), write(0, 1)
    preferred, avoided = zeta([ours.replace(WORDS[0], "Whilst") + " whale" * 30], [theirs], 400)
    assert preferred[0][:3] == ("whilst", preferred[0].share, pytest.approx(1, abs=0.2))
    assert avoided[0].word == WORDS[0]
    assert next(one.zeta for one in preferred if one.word == "whale") < 0.2
