"""Posts JSON to one address, with a deadline and a cap on the response, and can be cancelled.

No proxy is used and no redirect is followed, so a request goes to that address and nowhere else.
"""

import ipaddress
import re
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple
from urllib.parse import urlsplit

from agent_session_summarizers.supervisor import OUTPUT_LIMIT, Cancelled, OutOfTime, TooMuchOutput

_OLLAMA_PORT = 11434
# llama.cpp leaves a TLS handshake unanswered on its plain port, which is no slow model.
_CONNECT_SECONDS = 10
_HOST = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+", re.ASCII)
_PATH = re.compile(r"[\w/.~%+-]*", re.ASCII)


class Address(NamedTuple):
    """Where a server's API is. `path` ends with the API's version, as in `/v1`."""

    scheme: str
    host: str
    port: int | None
    path: str

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read an address, with or without its scheme, `/v1` and a trailing slash.

        A host alone gets Ollama's port. Raises ValueError, which never repeats `text`, since
        that can hold a password.
        """
        text = text.strip()
        has_scheme = "://" in text
        malformed = ValueError("the server's address should look like http://localhost:11434")
        try:
            parts = urlsplit(text if has_scheme else f"//{text}")
            host, port = parts.hostname or "", parts.port
        except ValueError:
            raise malformed from None
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError(
                "the server's address cannot hold a user, a password or a query; "
                "put a key in a variable, and name that with --api-key-variable"
            )
        scheme = parts.scheme or ("https" if port == 443 else "http")
        is_plain = _HOST.fullmatch(host) and _PATH.fullmatch(parts.path) and not host.isdigit()
        if scheme not in ("http", "https") or not is_plain or port == 0:
            raise malformed
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        if not re.search(r"/v\d", path):
            path += "/v1"
        return cls(scheme, host, port if has_scheme else port or _OLLAMA_PORT, path)

    @property
    def is_this_machine(self) -> bool:
        """Whether that is certain without looking the name up."""
        try:
            number = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host == "localhost"
        return number.is_loopback or number.is_unspecified

    @property
    def authority(self) -> str:
        """The host, and the port if there is one."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"


class HttpResponse(NamedTuple):
    """A status code and a body."""

    status: int
    text: str


class BrokenResponse(Exception):
    """The connection ended early, or what came back is not HTTP."""


class HttpClient:
    """Makes one request at a time. `cancel` may come from any thread, or a signal handler."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._cancelled = False
        self._exchange: _Exchange | None = None

    def post(
        self, path: str, body: bytes, headers: Mapping[str, str], deadline: float
    ) -> HttpResponse:
        """Send `body` to `path`, below the address. `deadline` is a `time.monotonic` value.

        Raises `Cancelled`, `OutOfTime`, `TooMuchOutput`, `BrokenResponse`, or `OSError` if no
        connection can be made.
        """
        self._exchange = exchange = _Exchange(self._address, deadline)
        if self._cancelled:
            raise Cancelled
        threading.Thread(target=exchange.run, args=(path, body, headers), daemon=True).start()
        return exchange.wait()

    def cancel(self) -> None:
        """End the running request, and refuse new ones."""
        self._cancelled = True
        if self._exchange:
            self._exchange.cancel()


class _Exchange:
    """One request, made on a thread of its own.

    A socket's timeout starts again with each byte and does not cover looking up a name, so the
    deadline is kept by the thread that waits.
    """

    def __init__(self, address: Address, deadline: float) -> None:
        self._address, self._deadline = address, deadline
        self._outcomes: SimpleQueue[HttpResponse | Exception] = SimpleQueue()
        self._socket: socket.socket | None = None
        self._abandoned = False

    def run(self, path: str, body: bytes, headers: Mapping[str, str]) -> None:
        try:
            self._outcomes.put(self._send(path, body, headers))
        except Exception as error:  # noqa: BLE001 - `wait` raises it
            self._outcomes.put(error)

    def wait(self) -> HttpResponse:
        try:
            outcome = self._outcomes.get(timeout=self._seconds_left())
        except Empty:
            raise OutOfTime from None
        finally:
            self._hang_up()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def cancel(self) -> None:
        self._outcomes.put(Cancelled())
        self._hang_up()

    def _hang_up(self) -> None:
        """This wakes the thread, and tells the server to stop generating."""
        self._abandoned = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _seconds_left(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def _send(self, path: str, body: bytes, headers: Mapping[str, str]) -> HttpResponse:
        import http.client  # With `ssl` and `email`, it would slow down `doctor` and `memory`.

        address = self._address
        is_secure = address.scheme == "https"
        kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
        with closing(kind(address.authority, timeout=_CONNECT_SECONDS)) as connection:
            connection.connect()
            connection.sock.settimeout(self._seconds_left() + 1)
            self._socket = connection.sock
            if self._abandoned:
                raise Cancelled
            try:
                # A server may refuse a request, and say why, before it has read all of it.
                with suppress(ConnectionError):
                    connection.request("POST", address.path + path, body, headers)
                with connection.getresponse() as response:
                    data = response.read(OUTPUT_LIMIT + 1)
                    if len(data) > OUTPUT_LIMIT:
                        raise TooMuchOutput
                    if response.length:  # what was promised and never came
                        raise BrokenResponse
            except (http.client.HTTPException, OSError, ValueError):
                raise BrokenResponse from None
        return HttpResponse(response.status, data.decode(errors="replace"))
