"""Explains an untrusted camera certificate, and connects to a camera with a pinned one.

FFmpeg can only check a certificate against its host name and dates. A camera's self-signed
certificate usually fails both, so a pinned camera is reached through a tunnel that does the TLS.
"""

import errno
import hashlib
import selectors
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

_DEFAULT_PORTS = {"https": 443, "rtsps": 322}
_TIMEOUT_S = 5.0
_BUFFER_BYTES = 65536  # more than a TLS record, so that no decrypted data is left pending


def is_tls_url(url: str) -> bool:
    return url.partition("://")[0] in _DEFAULT_PORTS


def get_tls_options() -> dict[str, str]:
    """Return FFmpeg options that verify a server against this computer's trusted authorities."""
    ca_file = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": ca_file} if ca_file else {})


def diagnose_certificate(url: str) -> str | None:
    """Return why the certificate at `url` is not trusted, or None if that is not the fault."""
    with suppress(OSError):
        try:
            _connect_tls(url, ssl.create_default_context()).close()
        except ssl.SSLCertVerificationError as error:
            with _connect_unverified(url) as connection:
                return (
                    f"its certificate is not trusted ({error.verify_message.rstrip('.')}). If this"
                    f' is your camera, set camera.certificate_sha256 = "{_hash_peer(connection)}"'
                )
    return None


@contextmanager
def open_pinned_tunnel(url: str, certificate_sha256: str) -> Iterator[str]:
    """Yield a plain URL on loopback that is relayed over TLS to `url`.

    Nothing is sent unless the server's certificate has the fingerprint `certificate_sha256`.
    Raise OSError if it has another, or if the server cannot be reached.
    """

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), _connect_pinned(url, certificate_sha256) as camera:
                _relay_data(self.request, camera)

    _connect_pinned(url, certificate_sha256).close()  # FFmpeg would not report the cause
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        parts = urlsplit(url)
        credentials = "".join(parts.netloc.rpartition("@")[:2])
        path = url.removeprefix(f"{parts.scheme}://{parts.netloc}")
        scheme = parts.scheme.removesuffix("s")
        try:
            yield f"{scheme}://{credentials}127.0.0.1:{server.server_address[1]}{path}"
        finally:
            server.shutdown()


def _connect_tls(url: str, context: ssl.SSLContext) -> ssl.SSLSocket:
    parts = urlsplit(url)
    address = parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]
    with socket.create_connection(address, _TIMEOUT_S) as connection:
        return context.wrap_socket(connection, server_hostname=parts.hostname)


def _connect_unverified(url: str) -> ssl.SSLSocket:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ciphers("DEFAULT")  # Python's own list omits the RSA key exchange of older cameras
    return _connect_tls(url, context)


def _connect_pinned(url: str, certificate_sha256: str) -> ssl.SSLSocket:
    connection = _connect_unverified(url)
    if (actual := _hash_peer(connection)) != certificate_sha256:
        connection.close()
        message = f"its certificate is not the one in camera.certificate_sha256, but {actual}"
        raise OSError(errno.EPROTO, message)
    return connection


def _hash_peer(connection: ssl.SSLSocket) -> str:
    """Return the SHA-256 fingerprint of the server's certificate, in lower-case hexadecimal."""
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()


def _relay_data(client: socket.socket, camera: ssl.SSLSocket) -> None:
    """Copy data both ways until either side closes. One thread, as an SSLSocket requires."""
    with selectors.DefaultSelector() as selector:
        selector.register(client, selectors.EVENT_READ, (client, camera))
        selector.register(camera, selectors.EVENT_READ, (camera, client))
        while True:
            for key, _ in selector.select():
                sender, receiver = key.data
                sender.settimeout(0)
                try:
                    data = sender.recv(_BUFFER_BYTES)
                except ssl.SSLWantReadError:  # an incomplete record, or one with no data
                    continue
                if not data:
                    return
                receiver.settimeout(_TIMEOUT_S)
                receiver.sendall(data)
