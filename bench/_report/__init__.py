"""Turns figures into documents, and documents into text. It derives no figure itself."""
