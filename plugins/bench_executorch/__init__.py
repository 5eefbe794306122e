"""The ExecuTorch backend, with XNNPACK."""
