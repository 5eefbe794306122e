"""The names that `--corpus-format` takes. The command line imports this without the readers."""

LAYOUTS = ("lines", "prose", "markdown", "csv", "tsv", "pipe", "brackets", "json", "jsonl", "whole")
