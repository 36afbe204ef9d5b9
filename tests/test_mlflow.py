"""Models go through mlflow as docs/deploy.md says."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastpr

from .zoo import FRAME, NAMES, ZOO, answers, fitted

SETTINGS = {"serialization_format": "cloudpickle", "pip_requirements": []}


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.sklearn

    return mlflow


@pytest.mark.parametrize("name", ZOO)
def test_every_estimator_answers_as_before(name, mlflow):
    model, rows = fitted(name), ZOO[name][1][0]
    mlflow.sklearn.save_model(model, "model", **SETTINGS)
    np.testing.assert_equal(answers(mlflow.sklearn.load_model("model"), rows), answers(model, rows))


def test_a_pipeline_is_served(mlflow):
    model = make_pipeline(StandardScaler(), fastpr.PCA(3), fastpr.SVC()).fit(FRAME, NAMES)
    mlflow.sklearn.save_model(model, "model", **SETTINGS)
    served = mlflow.pyfunc.load_model("model")
    np.testing.assert_array_equal(served.predict(FRAME), model.predict(FRAME))
