import sherpa_onnx as so
from piper.phonemize_espeak import EspeakPhonemizer

vits = so.OfflineTtsVitsModelConfig(model="vits.onnx", tokens="tokens.txt", noise_scale_w=0.333)
tts = so.OfflineTts(so.OfflineTtsConfig(so.OfflineTtsModelConfig(vits, num_threads=2)))
espeak, config = EspeakPhonemizer(), so.GenerationConfig()

def speak(text):
    config.phoneme_codepoints = [[*map(ord, part)] for part in espeak.phonemize("en", text)]
    return tts.generate(text, config)
