from speech_server import kokoro, serving


def test_real_speech_from_a_server_is_the_stock_models_but_trimmed(bench):
    flags = "--corpus short --processes 1 --sentences 1 --scenarios novel --reference cpu"
    with serving(kokoro()) as server:
        report = bench.run(f"--backends 'real=server[url={server.url}]' {flags}")
    fidelity = report["backends"]["real"]["fidelity"]
    assert fidelity["grade"] in ("close", "differs")
    assert fidelity["length_ratio"] < 0.95
    assert fidelity["spectral_correlation"] > 0.8
