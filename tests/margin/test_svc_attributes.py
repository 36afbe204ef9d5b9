"""The attributes of an `SVC` mean what scikit-learn's do."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

from fastpr import SVC

from ..cases import blobs


@pytest.mark.filterwarnings("ignore:.*prob[AB]_:FutureWarning")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_attributes_of_an_svc_have_libsvms_values(n_classes, form):
    X, y = blobs(100)
    peer = svm.SVC(kernel="linear", tol=1e-9)
    ours, theirs = (model.fit(form(X), y % n_classes) for model in (SVC(**peer.get_params()), peer))
    names = "support_ support_vectors_ n_support_ dual_coef_ coef_ intercept_ probA_ probB_"
    for name in [*names.split(), "shape_fit_", "fit_status_", "class_weight_"]:
        values = [getattr(model, name) for model in (ours, theirs)]
        dense = [value.toarray() if sparse.issparse(value) else value for value in values]
        np.testing.assert_allclose(*dense, atol=1e-3, err_msg=name)
