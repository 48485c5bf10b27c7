"""Lemmas, as edits of the form."""
