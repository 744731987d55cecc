"""TLS with no socket in it, so that a session's own thread does the encrypting."""

import hashlib
import importlib
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ..system.monitoring import Encryption
from ..values.errors import SqlError, SqlState

HANDSHAKE_RECORD = b"\x16"
"""The first byte of TLS, with which no startup packet can begin."""
_APPLICATION_PROTOCOL = "postgresql"
_READ_BYTES = 2**14


@dataclass(frozen=True, slots=True)
class _Loaded:
    context: ssl.SSLContext
    binding: bytes | None


class Certificate:
    """What the server proves its name with: a PEM file, with any intermediates, and its key."""

    def __init__(self, file: Path, key_file: Path) -> None:
        self._file, self._key_file = file, key_file
        self.reload()

    def reload(self) -> None:
        """Read the files again, for new connections. If that fails, nothing changes."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        context.options |= ssl.OP_NO_RENEGOTIATION | ssl.OP_NO_TICKET
        context.num_tickets = 0
        context.set_alpn_protocols([_APPLICATION_PROTOCOL])
        try:
            pem = self._file.read_bytes()
            self._key_file.open("rb").close()
            context.load_cert_chain(self._file, self._key_file, self._refuse_passphrase)
        except ssl.SSLError as error:
            mismatched = error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
            reason = (error.reason or "").replace("_", " ").lower()
            self._fail(
                "the key is not the certificate's"
                if mismatched
                else reason or "they are not a certificate and a private key in PEM format"
            )
        except OSError as error:
            self._fail(f'"{error.filename}": {error.strerror}')
        self._loaded = _Loaded(context, _end_point_binding(pem))

    def accept(self, *, direct: bool) -> "Tunnel":
        return Tunnel(self._loaded.context, self._loaded.binding, direct=direct)

    def _refuse_passphrase(self) -> NoReturn:
        self._fail("the key has a passphrase")

    def _fail(self, reason: str) -> NoReturn:
        message = f'cannot use "{self._file}" and "{self._key_file}" for TLS: {reason}'
        raise SqlError(SqlState.CONFIG_FILE_ERROR, message) from None


class Tunnel:
    """One connection's. After `decrypt`, `encrypt(b"")` gives what TLS itself has to say."""

    def __init__(self, context: ssl.SSLContext, binding: bytes | None, *, direct: bool) -> None:
        self.binding = binding
        self.encryption: Encryption | None = None
        """Known once the handshake is over."""
        self._direct = direct
        self._failed = False
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def decrypt(self, data: bytes) -> bytes:
        self._incoming.write(data)
        parts: list[bytes] = []
        try:
            if self.encryption is None:
                self._shake_hands()
            while (self._incoming.pending or self._tls.pending()) and (
                part := self._tls.read(_READ_BYTES)
            ):
                parts.append(part)
        except (ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            pass
        except ssl.SSLError as error:
            self._fail(f"SSL error: {(error.reason or 'unknown').replace('_', ' ').lower()}")
        # Only bytes after the client's closing alert are left unread, and they must not pile up.
        self._incoming.read()
        return b"".join(parts)

    def encrypt(self, data: bytes) -> bytes:
        """Data that cannot be encrypted is dropped, as it must never go out in the clear."""
        if data and self.encryption and not self._failed:
            with suppress(ssl.SSLError):
                self._tls.write(data)
        return self._outgoing.read()

    def close(self) -> bytes:
        with suppress(ssl.SSLError):
            self._tls.unwrap()
        return self._outgoing.read()

    def _shake_hands(self) -> None:
        self._tls.do_handshake()
        # Or a client of another protocol could be made to talk to us, with a valid certificate.
        if self._direct and self._tls.selected_alpn_protocol() != _APPLICATION_PROTOCOL:
            self._fail("received direct SSL connection request without ALPN protocol negotiation")
        cipher, _, bits = self._tls.cipher() or ("", "", 0)
        self.encryption = Encryption(self._tls.version() or "", cipher, bits)

    def _fail(self, message: str) -> NoReturn:
        self._failed = True
        raise SqlError(SqlState.PROTOCOL_VIOLATION, message) from None


def _end_point_binding(pem: bytes) -> bytes | None:
    """RFC 5929's hash of the server's certificate. A signature such as Ed25519's defines none."""
    armor: Any = importlib.import_module("asn1crypto.pem")
    x509: Any = importlib.import_module("asn1crypto.x509")
    try:
        der = next(it for kind, _, it in armor.unarmor(pem, multiple=True) if kind == "CERTIFICATE")
        certificate = x509.Certificate.load(der)
        if certificate.signature_algo in ("ed25519", "ed448"):
            return None
        algorithm = certificate.hash_algo
        return hashlib.new("sha256" if algorithm in ("md5", "sha1") else algorithm, der).digest()
    except (ValueError, StopIteration):
        return None
