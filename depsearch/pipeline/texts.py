"""Raw text for a model: what it takes to cut it up, and Python's way in."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from depsearch.network import pretrained
from depsearch.pipeline.model import Model
from depsearch.pipeline.parser import ParseOptions, Parser, check_options
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.threads import lazy_map, one_blas_thread, thread_count
from depsearch.treebank import Sentence, documents
from depsearch.treebank.excerpts import Cutter
from depsearch.treebank.raw_text import RawPassage, raw_passages

if TYPE_CHECKING:
    from conllu import TokenList

_WORD = 6  # characters, with the space after it


def cutter_for(model: Model, lines: bool) -> Cutter:
    if model.segmenter is None:
        raise DepsearchError(
            "this model has no tokeniser, since it is of format 1 or was trained with"
            " --parser-only. Train it again without that option, or give it words that are split"
            " already: CoNLL-U, or `--input-format text`"
        )
    segmenter = one_blas_thread()(model.segmenter)  # or its rounding would follow the core count
    return Cutter(segmenter, lines, _WORD * pretrained.block_size(model.source))


def tagging(options: ParseOptions, model: Model) -> ParseOptions:
    """Text brings no tags, and CoNLL-U without UPOS is not valid."""
    return {**options, "tag": True} if model.tagged_columns else options


def annotate(
    parser: Parser,
    texts: str | Iterable[str],
    lines: bool,
    offsets: bool,
    threads: int | None,
    options: ParseOptions,
) -> Iterator["TokenList"]:
    """Bad arguments are refused at the call, and bad documents when their turn comes."""
    from depsearch.display.notebook import drawable
    from depsearch.treebank.tokenlists import as_read

    check_options(options, parser.model)
    options = tagging(options, parser.model)
    passages = raw_passages(documents.of_strings(texts), cutter_for(parser.model, lines), offsets)

    def parsed(passage: RawPassage) -> list[Sentence]:
        parser.fill(block := list(passage), options)
        return block

    blocks = lazy_map(parsed, passages, thread_count(threads))
    return (drawable(as_read(sentence)) for block in blocks for sentence in block)
