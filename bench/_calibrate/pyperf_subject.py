"""A pyperf script that times the work which `synthetic[busy=true]` does in a request."""

import os
from pkgutil import resolve_name

import pyperf

MS_VARIABLE = "BENCH_CALIBRATE_MS"

if __name__ == "__main__":
    work = resolve_name("bench_tone.costs:work")
    pyperf.Runner().bench_func("request", work, float(os.environ[MS_VARIABLE]))
