from bench.testing import check_backend


def test_it_conforms() -> None:
    check_backend("inference-mode", model="beeps")
