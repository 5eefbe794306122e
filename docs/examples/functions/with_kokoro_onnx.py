from kokoro_onnx import Kokoro


class Speaker:
    def __init__(self, model="kokoro-v1.0.onnx", voices="voices-v1.0.bin"):
        self.kokoro = Kokoro(model, voices)

    def __call__(self, text, voice="af_heart", trim=True):
        return self.kokoro.create(text, voice, trim=trim)
