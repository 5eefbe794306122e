"""The model of a run among servers. They have the weights, so nothing is downloaded."""

from bench import Artifact, Model, Options, Prepared, Sentence, Weights


class Served(Model):
    def weights(self) -> Weights:
        return Weights("real", "the servers' own", sha256="unknown")

    def prepare(self, sentence: Sentence) -> Prepared:
        return Prepared(sentence.text, len(sentence.text))

    def provide(self, form: str, backend_options: Options) -> Artifact:
        return Artifact()
