"""A pyperf script that times the work which the instrument does in a busy request."""

import os
from pkgutil import resolve_name

import pyperf

MS_VARIABLE = "BENCH_CALIBRATE_MS"
WORK_VARIABLE = "BENCH_CALIBRATE_WORK"

if __name__ == "__main__":
    work = resolve_name(os.environ[WORK_VARIABLE])
    pyperf.Runner().bench_func("request", work, float(os.environ[MS_VARIABLE]))
