import io
import json
import os
import pickle
import re
import zipfile

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.tree import DecisionTreeClassifier

import fastpr
from fastpr.saving._file import FORMAT_VERSION
from fastpr.saving._models import estimator_class, take_apart

from .helpers import ROOT, run_python, start_python
from .zoo import FRAME, ZOO, X, Y, answers, fitted, quietly

RELEASED = ROOT / "tests/data/format-1"
SAMPLE_FILES = sorted((ROOT / "tests/data").glob("format-*/*.fastpr"))
each_model = pytest.mark.parametrize("name", ZOO)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fastpr"


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def as_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def assert_same(ours, theirs):
    """Compare nested values, and estimators by what a file holds of them."""

    def plain(value):
        if isinstance(value, BaseEstimator):
            return plain(take_apart(value))
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        return list(map(plain, value)) if isinstance(value, list | tuple) else value

    np.testing.assert_equal(plain(ours), plain(theirs))


def test_every_estimator_has_a_place_in_the_zoo():
    estimators = set(filter(estimator_class, fastpr.__all__))
    assert estimators == {type(model).__name__ for model, _ in ZOO.values()}


@each_model
def test_a_loaded_model_gives_the_same_bits_and_goes_on(name, path):
    model, data = fitted(name), ZOO[name][1]
    fastpr.save(model, path)
    copies = [fastpr.load(path), pickle.loads(pickle.dumps(model))]
    for copy in copies:
        assert repr(copy) == repr(model)
        np.testing.assert_equal(answers(copy, data[0]), answers(model, data[0]))
    fastpr.save(copies[0], again := path.with_name("again"))
    assert again.read_bytes() == path.read_bytes()
    if hasattr(model, "partial_fit"):
        expected = answers(quietly(model.partial_fit, *data), data[0])
        for copy in copies:
            np.testing.assert_equal(answers(quietly(copy.partial_fit, *data), data[0]), expected)


@each_model
def test_a_file_names_nothing_private(name, path):
    model = fitted(name)
    answers(model, ZOO[name][1][0])  # fills any cache
    assert take_apart(model)["notes"] == {}
    fastpr.save(model, path)
    assert not re.findall(r'"(_\w+|record)":', entries(path)["model.json"].decode())
    public = {key: value for key, value in vars(model).items() if not key.startswith("_")}
    assert_same(public, {key: getattr(fastpr.load(path), key) for key in public})


@each_model
def test_an_unfitted_model_keeps_its_parameters(name, path):
    fastpr.save(clone(ZOO[name][0]), path)
    assert repr(fastpr.load(path)) == repr(ZOO[name][0])


@pytest.mark.parametrize("file", SAMPLE_FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_files_of_every_format_still_open(file, path):
    """These files are never written again. A change of format must migrate them."""
    name = file.stem
    model, data = fastpr.load(file), ZOO[name.removesuffix(".stream")][1]
    with np.load(file.with_name("answers.npz")) as released:
        found = answers(model, data[0])
        asked = [key for key in released.files if key.startswith(f"{name}/")]
        assert asked
        for key in asked:
            answer, expected = found[key.removeprefix(f"{name}/")], released[key]
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(answer, expected, rtol=1e-5, atol=1e-5)
            else:
                np.testing.assert_array_equal(answer, expected)
    old = json.loads(entries(file)["model.json"])
    state = old["model"]["state"]
    if old["version"] == FORMAT_VERSION:
        assert take_apart(model)["state"].keys() == state.keys()
    # Since format 2, what is not an attribute has a plain name.
    public = [key for key in state if key[0] != "_" and (old["version"] == 1 or key[-1] == "_")]
    assert [key for key in public if not hasattr(model, key)] == []
    assert take_apart(model)["notes"] == {}
    fastpr.save(model, path)
    assert_same(fastpr.load(path), model)
    if hasattr(model, "partial_fit"):
        assert answers(quietly(model.partial_fit, *data), data[0])


@pytest.mark.parametrize("source", [np.random.default_rng(1), np.random.RandomState(1)])
def test_generators_output_settings_and_notes_are_kept(source, path):
    model = fastpr.KMeans(3, random_state=source).set_output(transform="pandas").fit(FRAME)
    model.note = {"limit": float("inf"), 3: {"a"}}
    fastpr.save(model, path)
    loaded = fastpr.load(path)
    assert loaded.note == model.note
    assert loaded.fit_transform(FRAME).equals(model.fit_transform(FRAME))


@pytest.mark.parametrize("dtype", [bool, np.bool_, int, np.float32])
def test_a_type_is_kept(dtype, path):
    fastpr.save(fastpr.CountVectorizer(dtype=dtype).fit(["ash elm"]), path)
    assert fastpr.load(path).dtype is dtype


def test_weights_by_name_keep_their_names(path):
    weights = FRAME.std().iloc[::-1]
    fastpr.save(fastpr.SOM(4, feature_weights=weights), path)
    assert fastpr.load(path).feature_weights == weights.to_dict()


def test_hand_made_markov_models(path):
    model = fastpr.CategoricalHMM(2)
    model.startprob_, model.transmat_, model.emissionprob_ = [1, 0], [[0.5, 0.5], [0, 1]], np.eye(2)
    fastpr.save(model, path)
    assert fastpr.load(path).score([[0], [1]]) == model.score([[0], [1]]) == np.log(0.5)


class Derived(fastpr.PCA):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fastpr.SVC(kernel=np.dot), "parameter 'kernel'.*callable"),
        (fastpr.NgramVectorizer(tokenizer=lambda text: text), "parameter 'tokenizer'"),
        (
            fastpr.AdaBoost(DecisionTreeClassifier()),
            "parameter 'estimator'.*DecisionTreeClassifier",
        ),
        (Derived(), "Derived is not one of"),
        ("model.fastpr", "str is not one of"),
    ],
)
def test_code_is_refused_by_name_and_nothing_is_written(model, message, path):
    with pytest.raises(TypeError, match=message):
        fastpr.save(model, path)
    assert not os.listdir(path.parent)


@each_model
def test_every_array_of_the_wrong_shape_is_refused(name, path):
    fastpr.save(fitted(name), path)
    whole = entries(path)
    arrays = [entry for entry in whole if entry.endswith(".npy")]
    state = json.dumps(json.loads(whole["model.json"])["model"]["state"])
    for entry in [entry for entry in arrays if f'"{entry}"' in state][:40]:
        array = np.load(io.BytesIO(whole[entry]))
        if array.ndim and name != "perceptron-trace":
            write(path, whole | {entry: as_bytes(np.stack([array, array])[None])})
            with pytest.raises(ValueError, match="do not fit together"):
                fastpr.load(path)


@pytest.mark.parametrize(
    ("name", "attribute", "spoil"),
    [
        ("kmeans", "cluster_centers_", lambda values: values[:, 1:]),
        ("som", "prototypes_", lambda values: values[1:]),
        ("lda", "classes_", lambda values: values[1:]),
        ("categorical-hmm", "emissionprob_", lambda values: values[1:]),
    ],
)
def test_sizes_and_indices_that_do_not_fit_are_refused(name, attribute, spoil, path):
    model = fitted(name)
    fastpr.save(model, path)
    whole, spoiled = entries(path), spoil(getattr(model, attribute))
    entry = json.loads(whole["model.json"])["model"]["state"][attribute]["array"]
    write(path, whole | {entry: as_bytes(spoiled)})
    with pytest.raises(ValueError, match="do not fit together"):
        fastpr.load(path)
    setattr(model, attribute, spoiled)
    with pytest.raises(ValueError, match="do not fit together"):
        fastpr.save(model, path)


def test_truncated_and_damaged_files(path):
    model = fitted("lda")
    fastpr.save(model, path)
    content, expected = path.read_bytes(), answers(model, X)
    for place in range(0, len(content), 61):
        path.write_bytes(content[:place])
        with pytest.raises(ValueError, match=r"cannot load .*model\.fastpr"):
            fastpr.load(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            loaded = fastpr.load(path)
        except ValueError:
            continue
        np.testing.assert_equal(answers(loaded, X), expected)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("code in the file was run",)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "newer format version 3"),
        ('"fastpr-model"', '"other"', "did not write it"),
        ('"KMeans"', '"threads"', "does not have"),
        ('"notes": {}', '"notes": {"predict": 1}', "predict would replace"),
        ('"notes": {}', '"notes": {"inertia_": 1}', "inertia_ would replace"),
        ('"inertia_"', '"spare"', "inertia_ is missing"),
        ("arrays/0.npy", "arrays/9.npy", "arrays/9.npy"),
    ],
)
def test_foreign_and_newer_files(old, new, message, path):
    fastpr.save(fitted("kmeans"), path)
    whole = entries(path)
    write(path, whole | {"model.json": whole["model.json"].decode().replace(old, new)})
    with pytest.raises(ValueError, match=message):
        fastpr.load(path)


def test_pickles_are_never_run(path):
    fastpr.save(fitted("kmeans"), path)
    write(path, entries(path) | {"arrays/0.npy": as_bytes(np.array([Trap()]))})
    with pytest.raises(ValueError, match="cannot load"):
        fastpr.load(path)
    path.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ValueError, match="cannot load"):
        fastpr.load(path)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_killed_process_leaves_the_old_file_whole(killed, path):
    fastpr.save(fitted("pca"), path)
    before = path.read_bytes()
    # Past the limit a write fails, or, unless that signal is ignored, the process is killed.
    code = f"""
        import resource, signal, numpy, fastpr
        model, save = fastpr.KMeans(1000, init=numpy.ones((1000, 100))), fastpr.save
        signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
        try:
            save(model, {str(path)!r})
        except OSError as error:
            print(error.strerror)
    """
    if killed:
        process = start_python(code)
        process.communicate()
        assert process.returncode < 0
    else:
        assert run_python(code) == "File too large"
        assert os.listdir(path.parent) == [path.name]
    assert path.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")
def test_replacing_keeps_a_link_and_private_permissions(path):
    path.touch(mode=0o600)
    (link := path.with_name("latest")).symlink_to(path)
    fastpr.save(fastpr.LDA().fit(X, Y), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert isinstance(fastpr.load(path), fastpr.LDA)
    with pytest.raises(FileNotFoundError, match="folder"):
        fastpr.save(fastpr.LDA(), path.parent / "absent" / "model")


def test_a_read_only_file_is_not_replaced(path):
    path.write_bytes(b"precious")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        fastpr.save(fastpr.KMeans(), path)
    assert path.read_bytes() == b"precious"


def test_surrogates_come_back_as_they_were(path):
    model = fastpr.KMeans()
    model.note = {(text := chr(0xD83D) + chr(0xDE00)): [text, "😀", np.array([text], object)]}
    fastpr.save(model, path)
    assert_same(fastpr.load(path).note, model.note)
