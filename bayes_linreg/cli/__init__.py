"""The command: options in, text and files out."""
