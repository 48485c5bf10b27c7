"""Results that draw themselves in Jupyter."""

from conllu import TokenList

from depsearch.treebank.tokenlists import to_sentence


class Tree(TokenList):
    def _repr_svg_(self) -> str | None:
        from depsearch.display.drawing import drawing_of
        from depsearch.display.figure import figure_of
        from depsearch.display.layout import lay_out

        if not (sentence := to_sentence(self, 1)).words:
            return None
        return figure_of(lay_out(drawing_of(sentence, str(self.metadata.get("sent_id", "")))))


def drawable(tokens: TokenList) -> TokenList:
    tokens.__class__ = Tree
    return tokens
