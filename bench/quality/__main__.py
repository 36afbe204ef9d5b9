import pkgutil
import re
import sys
import warnings
from importlib import import_module

import numpy as np

from . import __path__


def summary(fit, n_seeds):
    if not callable(fit):
        return f"{fit:.4g}"
    values = [fit(seed) for seed in range(n_seeds)]
    spread = f" ± {np.std(values):.2g}" if np.ptp(values) else ""
    return f"{np.mean(values):.4g}{spread}"


warnings.simplefilter("ignore")
print("| Job | Measure | fastpr | Peer | Seeds |\n|---|---|---|---|---|")
for module in pkgutil.iter_modules(__path__):
    if not module.name.startswith("_"):
        for job in import_module(f".{module.name}", __package__).JOBS:
            if re.search(" ".join(sys.argv[1:]), job.name):
                ours, theirs = (summary(fit, job.n_seeds) for fit in (job.ours, job.theirs))
                cells = (job.name, job.measure, ours, f"{job.peer} {theirs}", str(job.n_seeds))
                print(f"| {' | '.join(cells)} |", flush=True)
