"""What is looked for in the prompts: the telling words, the figures and the phrases of a piece of a reply."""

from collections.abc import Iterable
from typing import NamedTuple

from observatory_app.text.figures import Figure, as_read, figures_in, forms_held
from observatory_app.text.identifiers import Identifier
from observatory_app.text.sentences import without_list_mark
from observatory_app.text.terms import is_filler, terms_in

_LONGEST = 2_000
# After this mark, a form is an id or an address that a line must hold whole.
WHOLE = "="


class Feature(NamedTuple):
    # A line has the feature if it has any of these words or forms.
    forms: tuple[str, ...]
    weight: float
    is_figure: bool = False

    @property
    def is_telling_figure(self) -> bool:
        return self.is_figure and self.weight > 1


class Query(NamedTuple):
    text: str
    features: list[Feature]
    terms: list[str]

    @classmethod
    def of(cls, text: str, figures: list[Figure] | None = None) -> "Query":
        """Selected words may begin inside a figure, so their caller finds the figures in the whole sentence."""
        plain = without_list_mark(text[:_LONGEST])
        figures = [as_read(each, plain) for each in figures_in(plain)] if figures is None else figures
        words = list(plain)
        for figure in figures:
            for at in range(max(figure.start, 0), min(figure.end, len(words))):
                words[at] = " "
        features = [Feature(each.forms, 2 if each.is_telling else 1, True) for each in figures]
        # A pair of Chinese or Japanese characters is about half a word.
        features += [
            Feature((term.lstrip("#"),), 0.5 if "\u0e00" <= term < "\ud7b0" and len(term) == 2 else 1)
            for term in terms_in("".join(words))
            if not is_filler(term, plain)
        ]
        return cls(text, list(dict.fromkeys(features)), terms_in(plain))

    @classmethod
    def of_identifier(cls, value: str) -> "Query":
        return cls(value, [Feature((WHOLE + value,), 2, True)], [])

    def phrases(self) -> list[str]:
        """Returns its pairs and triples of words, with a space on each side."""
        terms = self.terms
        grams = (terms[at : at + size] for size in (2, 3) for at in range(len(terms) - size + 1))
        return list(dict.fromkeys(f" {' '.join(gram)} " for gram in grams))


def weight_in(text: str, features: Iterable[Feature]) -> float:
    """Adds up the weights of the features that the text holds."""
    words, figures = set(terms_in(text)), forms_held(text)

    def is_held(feature: Feature) -> bool:
        if feature.forms[0].startswith(WHOLE):
            return Identifier(feature.forms[0].removeprefix(WHOLE)).is_in(text)
        return not (figures if feature.is_telling_figure else words | figures).isdisjoint(feature.forms)

    return sum(each.weight for each in features if is_held(each))
