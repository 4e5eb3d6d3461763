"""When two spellings are one name."""

import re
import unicodedata

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛′ʼ´`", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff")
)


def name_key(text: str) -> str:
    """A key that is equal for two spellings of one name.

    It ignores case, Unicode form, spacing and typographic punctuation, and also commas, because one
    Last.fm exporter deletes them. Accents count.
    """
    if text.isascii():
        plain = text.lower().replace("`", "'")
    else:
        # Before normalising too, as that takes ´ and ″ apart.
        folded = unicodedata.normalize("NFKC", text.translate(_PLAIN)).casefold()
        plain = unicodedata.normalize("NFKC", folded.translate(_PLAIN))
    return " ".join(plain.replace(",", "").split() or plain.split())


# Other scripts' marks, such as Hindi's vowels and the voicing of kana, make other letters.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\ufe00-\ufe0f]")
# Unicode does not take these apart.
_BASE_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_SMALL_WORDS = re.compile(r"\b(?:the|and)\b")
_ASCII_MARKS = re.compile("[^a-z0-9]+")


def plain_text(name: str) -> str:
    """The `name_key` without accents."""
    key = name_key(name)
    if key.isascii():
        return key
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", key)).translate(_BASE_LETTERS)
    return unicodedata.normalize("NFC", bare)


def loose_key(name: str) -> str:
    """A key that also ignores "The", "&" and "and", accents, spacing and punctuation.

    A name of nothing else, such as "!!!" or "The The", keeps what it has.
    """
    plain = plain_text(name)
    return _keep_letters(_SMALL_WORDS.sub("", plain)) or _keep_letters(plain)


def loose_keys(name: str) -> set[str]:
    """Names that share one of these are alike. The second ties "TheWeeknd" to "The Weeknd"."""
    return {loose_key(name), _keep_letters(plain_text(name).replace("&", "and"))}


def _keep_letters(text: str) -> str:
    """The letters and digits or, where there are none, all but the spaces."""
    if text.isascii():
        letters = _ASCII_MARKS.sub("", text)
    else:
        letters = "".join(sign for sign in text if unicodedata.category(sign)[0] in "LMN")
    return letters or text.replace(" ", "")
