"""Tells which lines hold a word or a figure. Most share nothing with a reply, so each is read only if needed."""

import bisect
import itertools
import math
import re
from functools import cached_property

from observatory_app.explain.sources.lines import Line
from observatory_app.explain.sources.queries import WHOLE
from observatory_app.explain.sources.surroundings import surroundings_of
from observatory_app.explain.sources.wordings import Wording
from observatory_app.text.identifiers import Identifier
from observatory_app.text.terms import NUMBERS_IN_WORDS

# A small prompt says little about which words are rare, so it is counted as if it had this many more lines.
_UNSEEN_LINES = 20


class LineIndex:
    def __init__(self, lines: list[Line]) -> None:
        self.lines, self._wordings = lines, [line.piece.wording for line in lines]
        self._holders: dict[tuple[str, ...], list[int]] = {}
        self._surroundings: dict[int, list[Wording]] = {}

    def holders(self, forms: tuple[str, ...]) -> list[int]:
        """Returns the lines' positions, in order."""
        if forms not in self._holders:
            self._holders[forms] = sorted({at for form in forms for at in self._holders_of(form)})
        return self._holders[forms]

    def surroundings(self, at: int) -> list[Wording]:
        if at not in self._surroundings:
            self._surroundings[at] = surroundings_of(self.lines, at)
        return self._surroundings[at]

    def rarity(self, holders: int) -> float:
        """This is BM25's inverse document frequency."""
        return math.log(1 + (len(self.lines) + _UNSEEN_LINES - holders + 0.5) / (holders + 0.5))

    def _holders_of(self, form: str) -> list[int]:
        if form.startswith(WHOLE):
            return self._with_identifier(Identifier(form.removeprefix(WHOLE)))
        if form in NUMBERS_IN_WORDS:
            return [*self._by_figure.get(form, ()), *self._with_term(f"#{form}", NUMBERS_IN_WORDS[form])]
        is_word = form.isalpha() or not (form.isascii() or any(map(str.isdigit, form)))
        return self._with_term(form, form) if is_word else self._by_figure.get(form, [])

    def _with_term(self, term: str, spelling: str) -> list[int]:
        spaced = f" {term} "
        return [at for at, each in enumerate(self._wordings) if spelling in each.folded and spaced in each.terms]

    def _with_identifier(self, sought: Identifier) -> list[int]:
        letters, ends = self._letters
        places = (found.start() for found in re.finditer(re.escape(sought.letters), letters)) if sought.letters else ()
        return [
            at for at in {bisect.bisect_right(ends, each) for each in places} if sought.is_in(self._wordings[at].words)
        ]

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        """This is all the lines' letters and digits in one text, with where each line ends in it."""
        lines = [f"{each.letters} " for each in self._wordings]
        return "".join(lines), list(itertools.accumulate(map(len, lines)))

    @cached_property
    def _by_figure(self) -> dict[str, list[int]]:
        holders: dict[str, list[int]] = {}
        for at, wording in enumerate(self._wordings):
            for form in wording.forms:
                holders.setdefault(form, []).append(at)
        return holders
