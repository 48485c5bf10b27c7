"""From running text to tokens, sentences and the words of multiword tokens."""

from depsearch.tasks.segment.segmenter import Segmenter
from depsearch.tasks.segment.task import SEGMENTER, Segmentation

__all__ = ["SEGMENTER", "Segmentation", "Segmenter"]
