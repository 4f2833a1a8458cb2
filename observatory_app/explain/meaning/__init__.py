"""Reads replies for their meaning, with a small model in a process of its own."""
