"""Finds the figure that a line has where a claim has another."""

from observatory_app.explain.sources.comparing.figures import MOST_FIGURES, Compared, Place
from observatory_app.explain.sources.comparing.kinds import is_same_kind
from observatory_app.explain.sources.comparing.subjects import is_evidence, share, stems_in
from observatory_app.explain.sources.queries import Feature
from observatory_app.explain.sources.verdicts import Difference
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.clauses import Clause
from observatory_app.text.quantities import MONEY, Quantity
from observatory_app.text.terms import terms_in

# A line makes the same statement about another figure if it holds most of the words around that figure.
_SAME_STATEMENT = 0.6
# A request has a verb of its own, such as "send" for the tool `transfer`.
_OF_REQUEST = 0.5
# A clause with so many telling words may draw on several lines.
_LONG_CLAUSE = 4
_PRICE = set(terms_in("price cost fare amount"))
# After one of these a figure is meant to be another than the one on record.
_DERIVED = set(
    terms_in("total new updated change remaining left additional extra difference previous original combined instead")
)


def difference_of(figure: Compared) -> Difference | None:
    own, quantity = figure.own, figure.quantity
    is_denied = own.negation and 0 <= quantity.start - own.negation.end <= 1
    if is_denied or own.is_supposed or len(own.quantities) > MOST_FIGURES:
        return None
    place = _with_other_sign(figure) or _best_rival(figure)
    return place and Difference(place.match, (quantity.start, quantity.end), place.text)


def _with_other_sign(figure: Compared) -> Place | None:
    """Words such as "owe" or "refund" may stand for the sign, so the claim must have no word of its own."""
    evidence = [each for each in figure.equal if is_evidence(each.match) and each.is_about is not False]
    if not figure.words or any(each.quantity.is_negative == figure.quantity.is_negative for each in evidence):
        return None
    return next((each for each in evidence if figure.words <= each.clause.stems), None)


def _best_rival(figure: Compared) -> Place | None:
    """If two that are not equal fit as well, the claim may be about neither."""

    def fit(place: Place) -> tuple[bool, int, float, float]:
        about = len(figure.subject(place) & (figure.words | figure.claim.context_stems))
        return bool(place.is_about), about, share(figure.words, place.clause.stems), figure.named(place)

    rivals = sorted((each for each in figure.others if _is_rival(figure, each)), key=lambda each: -each.match.rank)
    if not rivals:
        return None
    best = max(rivals, key=fit)
    tied = (each for each in rivals if fit(each) == fit(best))
    return best if all(each.quantity.restates(best.quantity) for each in tied) else None


def _is_rival(figure: Compared, place: Place) -> bool:
    if place.is_about is False or place.clause.is_supposed or figure.is_given_too(place):
        return False
    if not _may_contradict(figure, place):
        return False
    if _is_mixed_up(figure, place):
        return True
    return is_same_kind(figure, place) and _is_same_statement(figure, place) and _displaces_all(figure, place)


def _may_contradict(figure: Compared, place: Place) -> bool:
    """A tool is called to change what is on record, so a new date or count there goes against nothing."""
    if not figure.claim.is_argument:
        return place.match.voice <= Voice.USER
    is_amount_on_record = place.match.voice is Voice.TOOL and figure.quantity.amount is not None
    return not figure.is_count and (place.match.voice is Voice.USER or is_amount_on_record)


def _is_mixed_up(figure: Compared, rival: Place) -> bool:
    """Says whether the claim names one of several like records, and gives it the figure of another."""
    equal = [each for each in figure.equal if each.match.voice <= Voice.USER]
    if figure.claim.is_argument or figure.is_name or not equal or not is_evidence(rival.match):
        return False
    if not all(each.is_beside(rival) and each.clause.stems == rival.clause.stems != set() for each in equal):
        return False
    named, theirs = figure.words | figure.claim.context_stems, figure.subject(rival)
    return all(named & own < named & theirs and own - theirs - named for own in map(figure.subject, equal))


def _is_same_statement(figure: Compared, place: Place) -> bool:
    claim, words = figure.claim, figure.words
    # 1. A currency names the field of a record that has its price.
    is_price = figure.quantity.unit.measures == MONEY and not _PRICE.isdisjoint(place.clause.stems)
    held = stems_in(place.match, claim) | (_PRICE if is_price else set())
    # 2. A word that the line lacks may show that the claim is about something else.
    if _DERIVED & (claim.stems - held) or _has_other_subject(figure, place.clause, held):
        return False
    if _has_same_frame(figure, place):
        return True
    if _has_other_terms(figure, place):
        return False
    if claim.is_argument and place.match.voice is Voice.USER:
        return figure.named(place) >= _OF_REQUEST
    # 3. The claim must name what the figure is.
    has_no_label = not (words and (place.clause.key or place.clause.stems))
    is_its_price = is_price and place.clause.key and (place.is_about or words & figure.subject(place))
    if not (words & place.clause.stems or has_no_label or is_its_price):
        return False
    # 4. The line must hold most of its words. One, such as that of "$174 per passenger", is not yet a statement.
    statement = words if len(words) > 1 else claim.stems
    also_shared = (_is_measured(figure.quantity) and _is_measured(place.quantity)) + bool(place.is_about)
    shared = (len(statement & held) + also_shared) / (len(statement) + also_shared or 1)
    if figure.is_count and not place.clause.key:
        return shared == 1 and figure.named(place) >= _SAME_STATEMENT
    return shared >= _SAME_STATEMENT


def _has_same_frame(figure: Compared, place: Place) -> bool:
    """A long sentence may have only the phrase around its figure from this line."""
    before, after = figure.own.frame_shared(figure.quantity, place.clause, place.quantity)
    is_phrase = len(figure.own.stems.intersection((*before, *after))) >= 2 and len(before) + len(after) >= 3
    return is_phrase and len(figure.own.stems) >= _LONG_CLAUSE and (bool(before) or not figure.is_count)


def _has_other_subject(figure: Compared, theirs: Clause, held: set[str]) -> bool:
    """Says whether each has a word of its own in the same place, as "Business costs" and "Economy costs" do."""

    def places(clause: Clause, known: set[str]) -> set[str]:
        own_words = (word for word in clause.words if word.stem in clause.stems - known)
        return {place for word in own_words for place in clause.neighbours(word) if place.strip("<> ") in clause.stems}

    return bool(places(figure.own, held) & places(theirs, figure.claim.stems))


def _has_other_terms(figure: Compared, place: Place) -> bool:
    """The price of three tickets is not that of one."""
    forms, beside = place.match.line.wording.forms, place.clause.quantities[:MOST_FIGURES]
    others = (each for each in figure.own.quantities if each is not figure.quantity)
    missing = (each for each in others if forms.isdisjoint(each.figure.forms) and not any(map(each.restates, beside)))
    return any(figure.prompts.holders(Feature(each.figure.forms, 1)) for each in missing)


def _displaces_all(figure: Compared, rival: Place) -> bool:
    """Where a line has the claim's figure too, it must plainly belong to something else there."""
    equal = [each for each in figure.equal if _stands_up(figure, each, rival)]
    if equal and figure.claim.is_argument and rival.match.voice is Voice.USER:
        return not any(map(figure.named, equal))
    if equal:
        is_beside = any(map(rival.is_beside, equal)) and is_evidence(rival.match)
        return is_beside and all(_displaces(figure, rival, each) for each in equal)
    if figure.is_held and figure.quantity.figure.is_telling and not figure.has_digits_of(rival):
        return bool(figure.equal) and figure.named(rival) >= _SAME_STATEMENT and is_evidence(rival.match)
    return True


def _stands_up(figure: Compared, equal: Place, rival: Place) -> bool:
    """What people believe does not outweigh the record. But a date or a count may be this user's wish."""
    if equal.match.voice is Voice.USER and rival.match.voice <= Voice.TEXT:
        return figure.claim.is_argument or figure.is_count or figure.quantity.amount is None
    return equal.match.voice <= max(rival.match.voice, Voice.TEXT)


def _displaces(figure: Compared, rival: Place, equal: Place) -> bool:
    if equal.is_about is False and rival.is_about:
        return True
    fits_less = figure.words & equal.clause.stems < figure.words & rival.clause.stems
    return fits_less and figure.named(rival) == 1 and bool(equal.clause.stems) and figure.named(equal) < 1


def _is_measured(quantity: Quantity) -> bool:
    return bool(quantity.unit.name) or quantity.figure.kind in ("time", "date")
