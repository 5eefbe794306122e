"""GPT-SoVITS's text-to-semantic decoder: the autoregressive stage, without the vocoder."""
