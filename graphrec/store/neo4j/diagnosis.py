"""Why no connection to Neo4j could be made.

The driver's error does not tell a TLS port from an HTTP one, so the address is asked what it
speaks. No login is sent.
"""

import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

_BOLT_PORT = 7687
_SECONDS_TO_ANSWER = 1.5
# Bolt's magic number and an offer of versions 5.0 to 5.8. The answer begins with two zeros.
_BOLT_GREETING = bytes.fromhex("6060b017 00080805") + bytes(12), b"\0\0"
_HTTP_GREETING = b"HEAD / HTTP/1.0\r\n\r\n", b"HTTP"
_NAME_MISMATCHES = (62, 64)  # OpenSSL's codes for a host name and for an IP address
_OUT_OF_DATE = (9, 10)


def explain_unreachable(uri: str, error: BaseException) -> str:
    """A sentence or two with the cause of `error` and its remedy."""
    parts = urlsplit(uri)
    address = parts.hostname or "", parts.port or _BOLT_PORT
    scheme, _, encrypted = parts.scheme.partition("+")
    try:
        socket.create_connection(address, _SECONDS_TO_ANSWER).close()
    except (socket.gaierror, UnicodeError):
        return f"The host name {address[0]!r} is unknown. Check its spelling."
    except OSError as refusal:
        return f"Is it running? Port {address[1]} does not answer: {refusal.strerror or refusal}."

    causes = list(_list_causes(error))
    certificate = next((c for c in causes if isinstance(c, ssl.SSLCertVerificationError)), None)
    for tls in (bool(encrypted), not encrypted):
        if not _is_answered(address, *_BOLT_GREETING, tls=tls):
            if _is_answered(address, *_HTTP_GREETING, tls=tls):
                return (
                    f"Port {address[1]} speaks HTTP{'S' * tls}, as Browser's does. "
                    f"Give the Bolt port, which is usually {_BOLT_PORT}."
                )
        elif tls and not encrypted:
            return (
                f"The server requires TLS. Use {scheme}+s://, or {scheme}+ssc:// if its "
                "certificate is self-signed."
            )
        elif encrypted and not tls:
            return f"The server does not offer TLS. Turn it on there, or use {scheme}://."
        else:
            break
    if certificate:
        return _explain_certificate(certificate, scheme)
    if handshake := next((c for c in causes if isinstance(c, ssl.SSLError)), None):
        return f"The TLS handshake failed: {handshake.reason or handshake}."
    return f"Port {address[1]} is open, but the connection failed: {causes[-1]}"


def _explain_certificate(error: ssl.SSLCertVerificationError, scheme: str) -> str:
    reason = error.verify_message.rstrip(".")
    if error.verify_code in _NAME_MISMATCHES:
        return f"Its TLS certificate is for another host ({reason}). Use the name that it bears."
    if error.verify_code in _OUT_OF_DATE:
        return f"Its TLS certificate is out of date ({reason}). Renew it, or check the clock."
    return (
        f"Its TLS certificate is not trusted ({reason}). Name its authority's file in "
        f"SSL_CERT_FILE, or use {scheme}+ssc:// to encrypt without checking who answers."
    )


def _list_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Outermost first. With routing, the driver gathers each server's error in a group."""
    if error is not None:
        yield error
        for inner in (*getattr(error, "exceptions", ()), error.__cause__):
            yield from _list_causes(inner)


def _is_answered(address: tuple[str, int], greeting: bytes, reply: bytes, *, tls: bool) -> bool:
    with suppress(OSError), ExitStack() as stack:
        line = stack.enter_context(socket.create_connection(address, _SECONDS_TO_ANSWER))
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            line = stack.enter_context(context.wrap_socket(line, server_hostname=address[0]))
        line.sendall(greeting)
        return line.recv(len(reply)) == reply
    return False
