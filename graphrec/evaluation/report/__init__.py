"""Findings as a document, which the terminal prints and an HTML page draws."""
