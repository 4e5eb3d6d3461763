"""Splitting Cypher into tokens as each store's own grammar does. They differ, in comments too.

Tokens come in upper case, without the spaces and comments between them.
"""

import re

from graphrec.errors import SettingError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(?:`[^`]*+`)++"""
_NUMBER = r"(?:[0-9]*+\.)?[0-9]++(?:[eE]-?[0-9]++)?"

# After src/antlr4/Cypher.g4 of Ladybug 0.22.0.
_SPACES = r" \t-\r\x1c-\x1f\xa0\u1680\u180e\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_ARROW_PARTS = (
    r"\xad\u2010-\u2015\u2212\u27e8\u27e9\u3008\u3009\ufe58\ufe63-\ufe65\uff0d\uff1c\uff1e"
)
# Past ASCII, any other character is a letter to Ladybug, or else an error.
_LETTER = rf"(?:[A-Za-z_]|[^\x00-\x7f\ud800-\udfff{_SPACES}{_ARROW_PARTS}])"
_LADYBUG = (
    # A star takes the next character with it, so `**/` ends no comment.
    rf"(?P<blank>[{_SPACES}]+|/\*(?:[^*]|\*[^/])*+\*/|//[^\r\n]*+\r?(?:\n|\Z))",
    _QUOTED,
    rf"{_LETTER}(?:{_LETTER}|[0-9$])*+",
    _NUMBER,
    rf"/(?![*/])|\.\.|[-+*%^=<>!|&.,:;$()\[\]{{}}{_ARROW_PARTS}]",
)
_NEO4J = (
    r"(?P<blank>/\*.*?\*/|//[^\r\n]*+|[^\w!-~\ud800-\udfff]+)",
    _QUOTED,
    _NUMBER,
    r"\w++",
    r"""/(?!\*)|[^/'"`\\\ud800-\udfff]""",
)


def split_for_ladybug(text: str) -> list[str]:
    """The tokens that the embedded store sees."""
    return _split(text, _LADYBUG)


def split_for_neo4j(text: str) -> list[str]:
    """The tokens that Neo4j sees. It decodes `\\uXXXX` first, even in comments and keywords."""

    def decode(escape: re.Match[str]) -> str:
        if not escape[1]:
            return escape[0]  # an escaped backslash
        character = chr(int(escape[1], 16))
        return "\ufffd" if "\ud800" <= character <= "\udfff" else character

    return _split(re.sub(r"\\\\|\\u([0-9A-Fa-f]{4})", decode, text), _NEO4J)


def _split(text: str, rules: tuple[str, ...]) -> list[str]:
    pattern, tokens, index = re.compile("|".join(rules), re.DOTALL), [], 0
    while index < len(text):
        if not (token := pattern.match(text, index)):
            raise SettingError(
                f"The query failed: it cannot be read from {text[index : index + 30]!r} on. "
                "Is a quote or a comment left open?"
            )
        if not token["blank"]:
            tokens.append(token[0].upper())
        index = token.end()
    return tokens
