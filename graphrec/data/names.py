"""When two spellings are one name."""

import json
import re
import unicodedata
from difflib import SequenceMatcher
from hashlib import sha256

LONGEST_NAME = 500  # in characters, for ids too; the longest in HetRec has 126

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛′ʼ´`", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff")
)


def fits_an_id(name: str) -> bool:
    """Normalising can make a name many times longer, and Neo4j refuses an id of two such."""
    return len(name) <= LONGEST_NAME and (name.isascii() or len(name_key(name).encode()) <= 2500)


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
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())


def _strip_accents(name: str) -> str:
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
    plain = _strip_accents(name)
    return _keep_letters(_SMALL_WORDS.sub("", plain)) or _keep_letters(plain)


def letters_key(name: str) -> str:
    """Like `loose_key`, but "The" and "and" count."""
    return _keep_letters(_strip_accents(name).replace("&", "and"))


def loose_keys(name: str) -> set[str]:
    """Names that share one of these are alike. The second ties "TheWeeknd" to "The Weeknd"."""
    key = letters_key(name)
    return {loose_key(name), key} if "the" in key or "and" in key else {key}


def hash_names(*names: str) -> str:
    """32 hex digits that stand for some names where those must not be kept or shown."""
    return sha256(json.dumps(names).encode()).hexdigest()[:32]


def _keep_letters(text: str) -> str:
    """The letters and digits or, where there are none, all but the spaces."""
    if text.isascii():
        letters = text.encode().translate(None, _ASCII_MARKS).decode()
    else:
        letters = "".join(sign for sign in text if unicodedata.category(sign)[0] in "LMN")
    return letters or text.replace(" ", "")


MBID = "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
NIL_MBID = "00000000-0000-0000-0000-000000000000"  # a program's way to say "none"
# MusicBrainz's special purpose artists, which taggers send with any name.
PLACEHOLDER_MBIDS = (
    "89ad4ac3-39f7-470e-963a-56509c546377",  # Various Artists
    "125ec42a-7229-4250-afc5-e057484327fe",  # [unknown]
    "f731ccc4-e22a-43af-a747-64213329e088",  # [anonymous]
    "33cf029c-63b0-41a0-9855-be2a3665fb3b",  # [data]
    "314e1c25-dde7-4e4d-b2f4-0a7b9f7c56dc",  # [dialogue]
    "eec63d3c-3b81-4ad4-b1e4-7c147d4d2b61",  # [no artist]
    "9be7f096-97ec-4615-8957-8d40b5dcbc41",  # [traditional]
    "d6bd72bc-b1e2-4525-92aa-0f853cbb41bf",  # [soundtrack]
    "66ea0139-149f-4a0c-8fbf-5ea9ec4a6e49",  # [Disney]
    "a0ef7e1d-44ff-4039-9435-7d5fefdeecc9",  # [theatre]
    "90068d37-bae7-4292-be4a-704c145bd616",  # [church chimes]
    "80a8851f-444c-4539-892b-ad2a49292aa9",  # [language instruction]
    "7e84f845-ac16-41fe-9ff8-df12eb32af55",  # MusicBrainz Test Artist
    NIL_MBID,
)
_PLACEHOLDERS = frozenset(
    name_key(name)
    for names in (
        "various artists|various artist|various|va|v.a.|v.a|v. a.|v/a|varios artistas|varios",
        "vários artistas|vários|vários intérpretes|varios intérpretes|artistas varios|artisti vari",
        "aa.vv.|aa. vv.|vv.aa.|vv. aa.|artistes divers|artistes variés|multi-interprètes",
        "verschiedene interpreten|verschiedene künstler|diverse interpreten|diverse artiesten",
        "verschillende artiesten|blandade artister|diverse artister|diverse kunstnere",
        "eri esittäjiä|różni wykonawcy|různí interpreti|çeşitli sanatçılar|разные исполнители",
        "різні виконавці|различные исполнители|ヴァリアス・アーティスト",
        "さまざまなアーティスト|群星|여러 아티스트",
        "unknown artist|unknown artists|artist unknown|unknown|no artist|untagged",
        "artista desconocido|intérprete desconocido|artista desconhecido|artista sconosciuto",
        "artiste inconnu|interprète inconnu|unbekannter künstler|unbekannter interpret|unbekannt",
        "onbekende artiest|okänd artist|ukjent artist|ukendt kunstner|tuntematon esittäjä",
        "tuntematon artisti|nieznany wykonawca|nieznany artysta|wykonawca nieznany",
        "neznámý interpret|ismeretlen előadó|bilinmeyen sanatçı|неизвестный исполнитель",
        "неизвестен|невідомий виконавець|不明なアーティスト|アーティスト情報なし",
        "未知艺术家|未知歌手|未知的演出者|알 수 없는 아티스트|알 수 없는 음악가",
        # Without their brackets, these are the names of bands too.
        "[anonymous]|[data]|[dialogue]|[traditional]|[soundtrack]|[none]",
        "[disney]|[theatre]|[church chimes]|[language instruction]",
    )
    for name in names.split("|")
)

# Every credit or title with a guest matches this, in Python and in Polars.
GUEST_HINT = r"(?i)\bf(?:ea)?t"
_FEAT = r"(?:(?:featuring|feat|ft)(?:[.:]\s*|\s+))(?=[^\s)\]&,/+-])"
_OPEN, _CLOSE = r"(\[{（［【", r")\]}）］】"
_GUESTS = rf"(?:(?!\s[-–—/]\s)[^{_OPEN}{_CLOSE};])+"
_BRACKETED = re.compile(
    rf"\s*[{_OPEN}]\s*{_FEAT}(?:{_GUESTS}|\([^()]*\))++[{_CLOSE}]", re.IGNORECASE
)
_BEFORE_VERSION = re.compile(rf"(?<=[{_OPEN}]){_FEAT}{_GUESTS}(?:\s[-–—/]|;)\s*", re.IGNORECASE)
_INLINE = re.compile(rf"(?:\s+[-–—/]|[,;])?\s+(?={_FEAT})", re.IGNORECASE)
_INLINE_GUESTS = re.compile(rf"{_GUESTS}(?<!\s)")
# A length, a fort or a deed: 10 Ft. Ganja Plant, Live at Ft. Worth, No Mean Feat, Little Feat.
_NUMBER = r"[\d,.]+|one|two|three|four|five|six|seven|eight|nine|ten|twenty|fifty|hundred|thousand"
_OTHER_SENSE = re.compile(
    rf"(?:^(?:{_NUMBER})|\b(?:at|in|to|from|of|the|sq\.?))\s+(?=ft\b)"
    r"|\b(?:little|mean|a|the)\s+(?=feat\s)|\s+(?=feat\s+of\b)|\s+(?=ft\.?\s+(?:tall|under|deep)\b)",
    re.IGNORECASE,
)


# What a shop adds to a title, and a scrobbler may take off again. It names no other performance.
_EDITION = (
    r"(?:[\d/ ]+|digital(?:ly)? )*re-?master\w*[^()\[\]-]*|with [^()\[\]]+|from ['\"][^()\[\]]+"
    r"|(?:album|single|lp|original|mono|stereo|explicit|clean) (?:version|mix)"
    r"|mono|stereo|explicit|clean|bonus track"
)
# For a `name_key`, in Polars.
EDITION_NOTE = rf" [(\[](?:{_EDITION})[)\]]| - (?:{_EDITION})$"


def is_placeholder(name: str) -> bool:
    """Whether an artist's name stands for nobody in particular, as Various Artists does."""
    key = name_key(name)
    return key in _PLACEHOLDERS or key.strip("[]<>() ").replace("_", " ") in _PLACEHOLDERS


def lead_artist(credit: str) -> str:
    """A credit up to its "feat.", "ft." or "featuring". A comma or "&" may be part of a name."""
    marks = (_BRACKETED.search(credit), _find_guests(credit))
    starts = [mark.start() for mark in marks if mark]
    return (starts and credit[: min(starts)].strip()) or credit


def bare_title(title: str) -> str:
    """A title without its featured artists. What names a version, such as "(Live)", stays."""
    bare = _BEFORE_VERSION.sub("", _BRACKETED.sub("", title))
    while (mark := _find_guests(bare)) and (guests := _INLINE_GUESTS.match(bare, mark.end())):
        bare = bare[: mark.start()] + bare[guests.end() :]
    return bare_title(bare.strip()) if bare != title and bare.strip() else title


_NOTES = re.compile(rf"[{_OPEN}][^{_CLOSE}]*[{_CLOSE}]?|\s[-–—/]\s.*")
_NEAR = 0.75  # the share of letters that two spellings of a title have in common


def title_stems(title: str) -> set[str]:
    """Titles that share one of these are one song's, in any version and with any guests."""
    bare = bare_title(title)
    return {key for text in (bare, _NOTES.sub("", bare)) for key in loose_keys(text)} - {""}


def may_be_one_title(one: str, other: str) -> bool:
    """Whether two titles are nearly the same, or cannot be compared, as in two scripts."""
    one, other = sorted((loose_key(one), loose_key(other)), key=len)
    if not one or one.isascii() != other.isascii():
        return True
    if not set(re.findall(r"\d+", one)) <= set(re.findall(r"\d+", other)):
        return False
    return one in other or SequenceMatcher(None, one, other).ratio() >= _NEAR


def _find_guests(text: str) -> re.Match[str] | None:
    """What stands between a name and the first "feat." outside brackets of its own."""
    for mark in _INLINE.finditer(text):
        if all(other.end() != mark.end() for other in _OTHER_SENSE.finditer(text)):
            return mark
    return None
