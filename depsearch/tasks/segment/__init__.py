"""From running text to tokens, sentences and the words of multiword tokens."""

from depsearch.tasks.segment.segmenter import Segmenter

__all__ = ["Segmenter"]
