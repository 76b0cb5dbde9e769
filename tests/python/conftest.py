import os

import torch
from hypothesis import HealthCheck, settings

# The same examples on every run. WEFT_PARITY_EXAMPLES asks for more of them.
settings.register_profile(
    "parity",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("WEFT_PARITY_EXAMPLES", "100")),
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("parity")

torch.set_num_threads(1)
