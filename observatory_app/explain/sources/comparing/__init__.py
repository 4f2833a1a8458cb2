"""The rules that say how a claim stands to the lines that were found for it."""
