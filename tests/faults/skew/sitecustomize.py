"""On PYTHONPATH, this sets a process's wall clock wrong by $SKEW_YEARS."""

import os
import time

_SHIFT = int(os.environ.get("SKEW_YEARS", "0")) * 365 * 86_400 * 10**9
_true = time.time_ns

time.time_ns = lambda: _true() + _SHIFT
time.time = lambda: (_true() + _SHIFT) / 1e9
