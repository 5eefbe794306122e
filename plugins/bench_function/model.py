"""The model of a run among functions and programs. They load their own weights."""

from bench import Artifact, Model, Options, Prepared, Sentence, Weights


class Custom(Model):
    def weights(self) -> Weights:
        return Weights("real", "each backend's own", sha256="unknown")

    def prepare(self, sentence: Sentence) -> Prepared:
        return Prepared(sentence.text, len(sentence.text))

    def provide(self, form: str, backend_options: Options) -> Artifact:
        return Artifact()
