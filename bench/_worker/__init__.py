"""The worker process. It needs only the standard library, NumPy and the plugin that it runs."""
