"""When two spellings are one name."""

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
