"""Reads the words of a name, and tells where one of them alone means the person."""

import re

from observatory_app.text.folding import fold
from timeline_app.erasure.lines import Surroundings

# In lower case, or at the start of a sentence, these are more often a word than a name.
EVERYDAY_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an be can do he i in me my no so to will may june april august summer autumn dawn amber art bill chase
        drew faith frank grace grant guy hope joy mark max miles pat penny ray rich rob rose sky sue sunny
        bank bell best black brown case cook cross day field gold gray green hall hill king lane little long love
        page park post price rice short small snow stone west white wood young
        account admin bot guest help sales service support team test the""",
    )
)
_TITLES = frozenset(("mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "herr", "frau", "mme", "sr", "sra", "jr"))
_GREETINGS = frozenset(("dear", "hi", "hey", "hello", "thanks", "sorry", "poor", "ask", "tell"))
_WORD = re.compile(r"[^\s,()\[\]|/]+")
# After one of these, "Will" and "Mark" are verbs.
_OBJECT = re.compile(r" (?:I|you|we|he|she|it|they|there|the|an?|this|that|my|your|our|all|as)\b")


def parts_of(name: str) -> list[str]:
    """Returns the words by which someone with a longer name is also called, the first name first."""
    words = [word.strip(".\"'") for word in _WORD.findall(name)]
    # In a name with capitals, a word without one is a particle such as "van".
    named = [word for word in words if len(word) > 1 and word[0].isalpha() and (name.islower() or not word.islower())]
    parts = [word for word in named if fold(word) not in _TITLES] if len(words) > 1 else []
    return parts[::-1] if "," in name else parts


def handles_of(name: str) -> set[str]:
    """Returns the name as it stands in a handle or a mail address."""
    parts = parts_of(name)
    return {joint.join(parts) for joint in ("", ".", "_", "-")} if len(parts) > 1 else set()


def part_means_them(word: str, line: Surroundings, parts: dict[str, bool], *, is_everyday: bool) -> bool:
    """`parts` leads from each folded part of their name to whether it is a first name."""
    is_first = parts[fold(word)]
    before, after = re.search(r"([^\W\d]+)(\.?) \Z", line.before), re.match(r" ([^\W\d]+)", line.after)
    previous, following = before[1] if before else "", after[1] if after else ""
    follows_own_name = before and not before[2] and fold(previous) in parts
    if line.before.endswith("@") or fold(previous) in _TITLES or follows_own_name or fold(following) in parts:
        return True
    # "Green Park" is a place. A first name is not spared so, since "Priya Shah" looks just like "Priya Today".
    if len(following) > 1 and following.istitle() and (is_everyday or not is_first):
        return False
    opens_sentence = not re.search(r"[\w,] \Z", line.before)
    if is_first:
        return not (is_everyday and opens_sentence and _OBJECT.match(line.after))
    has_other_first_name = previous.istitle() and not opens_sentence and fold(previous) not in _GREETINGS
    return not (word.islower() or has_other_first_name or (is_everyday and opens_sentence and following))
