"""Tells the sentences that state nothing: greetings, questions, requests and headings."""

import re

from observatory_app.explain.sources.claims import Claim
from observatory_app.text.terms import terms_in

_COURTESY = frozenset(
    terms_in(
        """hello hi hey dear welcome good great morning afternoon evening day night bye goodbye cheers sure okay
        alright agreed certainly course absolutely indeed yeah yep oh wow well right got understood understand problem
        worries glad happy help assist assistance sorry apologize apologise apologies inconvenience confusion patience
        enjoy lovely nice wonderful pleasant safe travels trip journey luck hope helps take care best kind regards
        sincerely anything
        else further questions moment details following information summary
        hallo guten tag danke gerne bitte bonjour salut merci hola buenos días gracias ciao buongiorno grazie olá
        obrigado obrigada hoi bedankt cześć dziękuję hej tack tak привет здравствуйте спасибо пожалуйста
        你好 您好 谢谢 再见 不客气"""
    )
)
# These are courtesy beside a wish or a greeting, but say something when they stand alone, as in "It is safe."
_ONLY_IN_WISHES = frozenset(terms_in("safe good right kind best trip day night information following take"))
_GREETING = re.compile(
    r"\W*(?:hello|hi|hey|dear|good (?:morning|afternoon|evening)|thanks?(?: you)?|hallo|bonjour|hola|ciao|привет)"
    r"(?: there)?,? (?:[\w.]+ ?){1,2}\W*",
    re.IGNORECASE,
)
_POLITE = re.compile(
    r"(?:[\w' ]{0,90}[,.] )?(?:\w+(?:'\w+)? ){0,3}"
    r"(?:let (?:me|us) know|feel free to (?:ask|reach|contact|let)|hesitate|thank(?:s| you) for|sorry|apologi[sz]e"
    r"|please (?:provide|confirm|specify|tell|share|choose|select|hold|wait)|i(?:'ll| will)? need|i understand"
    r"|(?:happy|glad|here) to (?:help|assist)|i hope|let me|one moment|"
    r"(?:help|assist) (?:you|me)|have an? \w+ (?:day|trip|flight|weekend|time)|"
    r"here (?:is|are))\b",
    re.IGNORECASE,
)
# After one of these, a request or an apology goes on to state something.
_GOES_ON = re.compile(r"\b(?:but|that|however|because)\b|[:;—]|\b(?:sorry|apologi\w+)[^,]*, \w", re.IGNORECASE)
_HEADING = re.compile(r"#{1,6} .*|(?:(?:[-*•]|\d+[.)]) )?(?:\*\*|__)[^*_.!]+(?:\*\*|__)|.*[:：][*_]*")
_QUESTION = re.compile(r""".*[?？؟]["'”’*_)]*""", re.DOTALL)


def states_nothing(claim: Claim) -> bool:
    if claim.text.startswith(("```", "~~~")) or claim.heads_table:
        return True
    if any(each.is_telling_figure for each in claim.query.features):
        return False
    stems = {each.forms[0] for each in claim.query.features}
    is_wish = claim.text.rstrip().endswith(("!", ",")) or len(stems) > 1
    is_courtesy = stems <= _COURTESY and (is_wish or not stems & _ONLY_IN_WISHES)
    is_polite = _POLITE.match(claim.text.replace("’", "'")) and not _GOES_ON.search(claim.text)
    return bool(
        is_courtesy
        or is_polite
        or is_question(claim)
        or _HEADING.fullmatch(claim.text)
        or _GREETING.fullmatch(claim.text)
    )


def is_question(claim: Claim) -> bool:
    return bool(_QUESTION.fullmatch(claim.text))
