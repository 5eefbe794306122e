"""The notes under a run's tables."""


def test_what_holds_for_several_variants_is_said_once(bench):
    (bench.folder / "hum.py").write_text("def speak(text): return [0.1, -0.1] * 4000, 8000")
    backends = ",".join(f"{label}=function[call=hum.py:speak]" for label in ("a", "tone", "c"))
    report = bench.run(f"--backends '{backends}' --processes 1 --sentences 2 --scenarios novel")
    assert [note for note in report["warnings"] if "not speech" in note] == [
        "The audio of `a` is not speech, but a tone. The same goes for `tone` and `c`."
    ]
