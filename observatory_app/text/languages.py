"""The languages whose negation is known, and how to tell them."""

import re
from typing import NamedTuple

from observatory_app.text.folding import fold_loosely


class Language(NamedTuple):
    # These are small, common words that few other languages have.
    markers: frozenset[str]
    negations: frozenset[str]
    # These open a clause that only supposes something, or that limits the rest of its sentence.
    conditions: frozenset[str]
    # These begin a new clause.
    joints: frozenset[str]


def _language(markers: str, negations: str, conditions: str, joints: str) -> Language:
    return Language(*(frozenset(fold_loosely(each).split()) for each in (markers, negations, conditions, joints)))


ENGLISH = _language(
    "the is are was were be been of with for you your this that it its at from by and has have had will can cannot not "
    "we our they their he she his her within per only all does there which would should must to as or but",
    "no not never cannot cant dont doesnt didnt isnt arent wasnt werent wont wouldnt shouldnt couldnt mustnt hasnt "
    "havent hadnt neither nor none nothing nobody unable without "
    "false null",
    "if unless except whether when until provided otherwise only because since",
    "and but or while whereas although though however",
)
CHINESE = _language("", "不 没 沒 无 無 未 勿 非 禁止", "如果 除非 若 只有 除了", "但是 而且")
_SPELLED = (
    ENGLISH,
    _language(
        "der das dem ein eine einen ist sind und mit für nicht ich sie wir ihr ihre von zu auf um wird werden im kein",
        "nicht kein keine keinen keinem keiner nie niemals nichts",
        "wenn falls sofern außer nur weil",
        "und aber oder während",
    ),
    _language(
        "le les une des du est sont avec pour vous votre nous dans pas être cette aux sur ne qui",
        "ne n pas jamais aucun aucune non rien",
        "si sauf lorsque seulement uniquement",
        "et mais ou tandis",
    ),
    _language(
        "el los las una es está están son con para por del usted puede sus pero muy al hay",
        "no nunca jamás ningún ninguna ninguno ni tampoco",
        "si salvo excepto cuando solo porque",
        "y pero o mientras",
    ),
    _language(
        "il gli della dello delle degli sono non che questo questa può alle nel nella tuo suo",
        "non mai nessun nessuno nessuna né",
        "se salvo tranne quando solo perché",
        "e ma o mentre",
    ),
    _language(
        "os uma um não com são você seu sua pode dos das em pelo pela foi ao",
        "não nunca jamais nenhum nenhuma nem",
        "se salvo exceto quando apenas porque",
        "e mas ou enquanto",
    ),
    _language(
        "het een niet geen zijn van voor met uw wordt worden kunt deze dit bij naar om",
        "niet geen nooit niets",
        "als tenzij behalve indien alleen omdat",
        "en maar of terwijl",
    ),
    _language(
        "jest są się nie oraz można dla jego przez który która będzie został została",
        "nie nigdy żaden żadna brak",
        "jeśli jeżeli chyba gdy tylko",
        "i ale lub oraz",
    ),
    _language(
        "är och att inte ett för till jag kan på din ditt har",
        "inte aldrig ingen inget inga ej",
        "om när utom endast",
        "och men eller",
    ),
    _language(
        "er og ikke det til jeg kan på din har blev ble",
        "ikke aldrig aldri ingen intet",
        "hvis når unntatt kun",
        "og men eller",
    ),
    _language(
        "и в на не что это с по для вы ваш можно нельзя при от до",
        "не нет нельзя никогда ни невозможно",
        "если когда кроме только",
        "и но или а",
    ),
    _language("і що це з для ви можна є від та", "не ні немає ніколи", "якщо коли крім лише тільки", "і та але або"),
)

_WORD = re.compile(r"[^\W\d_]+")
_CHINESE = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
# These are the Latin and Cyrillic letters, and the signs between them.
_KNOWN_LETTERS = re.compile("[\u0000-\u036f\u0400-\u052f\u1e00-\u1eff]*")


def language_of(text: str) -> Language | None:
    """Returns None for another language, and for a few words that could be of any."""
    if _CHINESE.search(text):
        return None if _KANA.search(text) else CHINESE
    words = _WORD.findall(fold_loosely(text))
    if 2 * sum(not _KNOWN_LETTERS.fullmatch(word) for word in words) > len(words):
        return None
    counts = [sum(word in language.markers for word in words) for language in _SPELLED]
    # A small word of ours turns up by chance in a long text of any language.
    return _SPELLED[counts.index(max(counts))] if max(counts) > len(words) / 25 else None
