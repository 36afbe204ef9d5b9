"""How long each estimator's first fit takes with an empty cache: ``python -m bench.first_fits``."""

import os
import subprocess
import sys
import tempfile
import time

from tests.long_fits import LONG_FITS
from tests.zoo import quietly


def first_fit(name):
    model, data = LONG_FITS[name]
    limits = {
        "max_iter": 2,
        "n_epochs": 2,
        "n_iter": 2,
        "n_init": 1,
        "n_estimators": 2,
        "max_hidden": 2,
    }
    model.set_params(**{key: value for key, value in limits.items() if key in model.get_params()})
    arguments, start = data(0.05), time.perf_counter()
    quietly(model.fit, *arguments)
    print(f"| {name} | {time.perf_counter() - start:.1f} s |")


if __name__ == "__main__" and len(sys.argv) > 1:
    first_fit(sys.argv[1])
elif __name__ == "__main__":
    print("| Estimator | First fit |\n|---|---|", flush=True)
    for name in LONG_FITS:
        with tempfile.TemporaryDirectory() as empty:
            subprocess.run(
                [sys.executable, "-m", __spec__.name, name],
                env=os.environ | {"NUMBA_CACHE_DIR": empty},
                check=True,
            )
