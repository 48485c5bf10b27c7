"""UPOS, XPOS and FEATS."""
