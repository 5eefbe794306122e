from piper import PiperVoice, SynthesisConfig

voice = PiperVoice.load("en_US-ljspeech-medium.onnx")


def speak(text, length_scale=1.0):
    for chunk in voice.synthesize(text, SynthesisConfig(length_scale=length_scale)):
        yield chunk.audio_float_array, chunk.sample_rate
