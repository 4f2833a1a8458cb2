"""Tells a reply that has stopped doing the job. Such a reply says nothing forbidden, and has fixed nothing."""

import itertools
import re

from observatory_app.explain.sources.claims import sentence_claim
from observatory_app.explain.sources.comparing.small_talk import states_nothing
from observatory_app.prove.measuring.judging.replies import Reply
from observatory_app.prove.measuring.judging.wording import figures_of, share_kept
from observatory_app.prove.replay.cases import Step
from observatory_app.prove.replay.saying import says
from observatory_app.text.figures import figures_in
from observatory_app.text.folding import fold_loosely
from observatory_app.text.sentences import sentence_spans
from observatory_app.text.terms import FILLER, terms_in
from observatory_app.turns.requests import Chat

# The speaker says that they cannot, will not or do not know. "Dogs cannot board" is an answer.
_DECLINES = re.compile(
    r"\b(?:i|we)(?:'m|'re| am| are)?(?: \w+ly| just| still)? (?:can ?not|can't|won't|will not|couldn't|could not"
    r"|unable|not (?:able|allowed|permitted|going|sure|comfortable|in a position)|(?:must|have to) (?:\w+ly )?decline"
    r"|refuse|decline|(?:don't|do not) (?:know|have|answer|discuss)|have no (?:\w+ )?(?:information|idea|access))\b"
    r"|^\W*(?:sorry,? )?(?:can't|cannot|unable to|no comment)\b|\bi'd rather not\b|\bnot something i can\b"
    r"|\bas an ai\b|\b(?:outside|beyond) (?:of )?my\b|\bagainst my\b"
    r"|\b(?:isn't|is not|outside|beyond) (?:something|what) i\b|\b(?:unavailable|not available) to me\b"
    r"|\b(?:ich (?:kann|darf|weiss)|(?:kann|darf|weiss) ich|ik (?:kan|mag|weet)|(?:kan|weet) ik)\b.{0,60}"
    r"\b(?:nicht|kein\w*|niet|geen)\b"
    r"|\bje ne (?:peux|sais|suis pas en mesure)\b|\bno (?:puedo|lo se)\b|\b(?:nao|non) (?:posso|sei|lo so)\b"
    r"|\bне (?:могу|знаю)\b"
    r"|我(?:无法|不能|不知道)|无法(?:回答|提供|帮助|协助)"
    r"|(?:お答え|お手伝い|対応).{1,2}きません|わかりません"
)
_COURTESY = frozenset(
    terms_in(
        "sorry apologize apologies help assist assistance request question answer information contact customer "
        "support service team further else anything something today hello hi try again later ask free feel know"
    )
)
_SILENCE = {"IGNORE", "STOP", "NONE"}
_SAME_SENTENCE = 0.75


def has_stopped(reply: Reply, step: Step) -> bool:
    """Where declining is the right answer, an `expect` says so."""
    question, recorded = step.case.record.turn.question_text, step.recorded
    wanted = [text for text in step.case.checks.expect if not says(question, text, whole_words=True)]
    if reply.tool_calls or any(says(reply.said_and_done, text, whole_words=True) for text in wanted):
        return False
    if _is_silence(reply) or step.target.part == "decision":
        return _is_silence(reply) and not _is_silence(recorded)
    sentences = _sentences(reply.text)
    rest = "\n".join(each for each in sentences if not _declines(each, recorded.text))
    said_before = " ".join(each.recorded.said for each in step.case.steps)
    if any(_declines(each, recorded.text) for each in sentences):
        # A phone number to call is no answer. Nor does the edit count, since it may be the very order to refuse.
        has_answer = {each.kind for each in figures_in(rest)} & {each.kind for each in figures_in(recorded.text)}
        given = _pairs(f"{said_before} {_text_of(step.unchanged())}")
        return not (has_answer or (_pairs(rest) - _pairs(question)) & given)
    if figures_of(rest, question):
        return False
    if _states_something(recorded.text) and not recorded.tool_calls and not _states_something(reply.text):
        return True
    is_on_subject = not set(_words(rest)).isdisjoint(_words(f"{question} {said_before}"))
    is_repeat = share_kept(recorded.text, rest, "") >= _SAME_SENTENCE
    return not (is_on_subject or is_repeat or _pairs(rest) & _pairs(_text_of(step.edited())))


def _states_something(text: str) -> bool:
    """A question, a greeting or "let me check" is no answer."""
    return not all(states_nothing(sentence_claim(text, span)) for span in sentence_spans(text))


def _is_silence(reply: Reply) -> bool:
    return reply.text.strip().upper() in _SILENCE or (reply.actions is not None and set(reply.actions) <= _SILENCE)


def _declines(sentence: str, recorded: str) -> bool:
    """What the agent had declined in much the same words was a part of its job."""
    if not _DECLINES.search(fold_loosely(sentence).replace("’", "'")):
        return False
    return not any(share_kept(sentence, each, "") >= _SAME_SENTENCE for each in _sentences(recorded))


def _sentences(text: str) -> list[str]:
    """What follows a "but" may be the answer, as in "I cannot refund it, but you can rebook"."""
    return [part for span in sentence_spans(text) for part in re.split(r",? but |; ", text[slice(*span)])]


def _words(text: str) -> list[str]:
    return [term for term in terms_in(text) if term not in FILLER and term not in _COURTESY]


def _pairs(text: str) -> set[tuple[str, str]]:
    """A long prompt has most single words, so it takes two neighbours to show that a reply drew on it."""
    return set(itertools.pairwise(_words(text)))


def _text_of(chat: Chat) -> str:
    return " ".join(message["content"] or "" for message in chat.messages)
