"""A place named by a URL: a folder, a prefix in an S3 bucket, or a folder on an SFTP server.

Credentials stay in here. `Place.url` and every error are without them.
"""

import os
import posixpath
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import unquote, urlsplit

from agent_session_context.model.errors import AgentContextError, ConfigurationError, missing_extra
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataUnwritable, reason_of
from agent_session_context.system.files import replacing
from agent_session_context.system.folders import expand_home

Listing = dict[str, int | None]
"""By name, the size of each regular file, and None for each folder."""

MACHINE_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
"""What keeps the files of machines that share a place apart."""

_FORMS = "a folder, s3://BUCKET/PATH or sftp://USER@HOST/PATH"
# One letter is a drive. `scp`'s form counts, or a folder would be named after its credentials.
_LIKE_A_URL = re.compile(r"[A-Za-z][\w.+-]+:(?:/|~|.*@)|[^/\\]+@[^/\\]+:")
_CHUNK = 1 << 20
_PATIENCE = 30
_OWNER_ONLY, _GROUP_FOLDER, _GROUP_FILE = 0o700, 0o770, 0o660


class PlaceUnavailable(AgentContextError):
    """A folder, bucket or server cannot be reached, or refuses to be read or written."""


class Place(ABC):
    """Files under one root, named with slashes. Every method raises PlaceUnavailable."""

    url: str
    _secrets: tuple[str, ...] = ()

    def listing(self, folder: str = "") -> Listing:
        """What lies directly in a folder, which is nothing if there is no such folder."""
        with self._explained("read"), suppress(FileNotFoundError):
            return self._list(folder)
        return {}

    def read(self, name: str) -> Iterator[bytes]:
        """A file's content, as a stream."""
        with self._explained("read"):
            yield from self._read(name)

    def write(self, name: str, content: BinaryIO) -> None:
        """Make or replace a file, whole or not at all.

        Only its owner can enter a root that this makes. In one that exists, the group can read.
        """
        with self._explained("write to"):
            self._write(name, content)

    @abstractmethod
    def _list(self, folder: str) -> Listing: ...

    @abstractmethod
    def _read(self, name: str) -> Iterator[bytes]: ...

    @abstractmethod
    def _write(self, name: str, content: BinaryIO) -> None: ...

    def _errors(self) -> tuple[type[Exception], ...]:
        return OSError, DataUnwritable

    def _reason(self, error: BaseException) -> str:
        return reason_of(error) or type(error).__name__

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except self._errors() as error:
            reason = self._reason(error)
            for secret in filter(None, self._secrets):
                reason = reason.replace(secret, "***")
            raise PlaceUnavailable(f"cannot {verb} {self.url}: {reason}") from None


class Folder(Place):
    """A folder on this machine, which may be a mounted share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.url = str(path)

    def _list(self, folder: str) -> Listing:
        found: Listing = {}
        for entry in list(os.scandir(self.path / folder)):
            with suppress(FileNotFoundError):  # another machine's draft
                if entry.is_dir(follow_symlinks=False):
                    found[entry.name] = None
                elif entry.is_file(follow_symlinks=False):
                    found[entry.name] = entry.stat().st_size
        return found

    def _read(self, name: str) -> Iterator[bytes]:
        with open(self.path / name, "rb") as file:
            yield from iter(partial(file.read, _CHUNK), b"")

    def _write(self, name: str, content: BinaryIO) -> None:
        self.path.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        for folder in reversed(Path(name).parents):
            (self.path / folder).mkdir(_GROUP_FOLDER, exist_ok=True)
        with replacing(self.path / name, _GROUP_FILE) as stream:
            shutil.copyfileobj(content, stream, _CHUNK)


class _Address(NamedTuple):
    url: str
    host: str
    port: int | None
    path: str
    user: str
    password: str


class _Bucket(Place):
    """Keys come only from the URL or from variables, so no metadata service is ever asked."""

    def __init__(self, address: _Address, env: Environment) -> None:
        self.url, self._address = address.url, address
        key = address.user or env.variable("AWS_ACCESS_KEY_ID")
        secret = address.password or env.variable("AWS_SECRET_ACCESS_KEY")
        if not (key and secret):
            raise ConfigurationError(
                f"{self.url} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; for a profile or "
                'a role, run: eval "$(aws configure export-credentials --format env)"'
            )
        token = None if address.user else env.variable("AWS_SESSION_TOKEN")
        self._secrets = (secret, key, token or "")
        settings = {
            "access_key_id": key,
            "secret_access_key": secret,
            "session_token": token,
            "region": env.variable("AWS_REGION") or env.variable("AWS_DEFAULT_REGION"),
            "endpoint": env.variable("AWS_ENDPOINT_URL_S3") or env.variable("AWS_ENDPOINT_URL"),
        }
        self._settings: Any = {name: value for name, value in settings.items() if value}
        if not re.fullmatch(r"https?://[!-?A-~]+", settings["endpoint"] or "https://default"):
            raise ConfigurationError("AWS_ENDPOINT_URL must be like https://HOST:PORT")

    @cached_property
    def _store(self) -> Any:
        from obstore.store import S3Store

        return S3Store(
            self._address.host,
            prefix=self._address.path.strip("/") or None,
            config=self._settings,
            client_options={
                "allow_http": self._settings.get("endpoint", "").startswith("http:"),
                "read_timeout": timedelta(seconds=4 * _PATIENCE),
                "timeout": timedelta(days=1),  # of a whole transfer, however large
            },
            retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=_PATIENCE)},
        )

    def _list(self, folder: str) -> Listing:
        found = self._store.list_with_delimiter(folder or None)
        files = {posixpath.basename(item["path"]): item["size"] for item in found["objects"]}
        return files | dict.fromkeys(map(posixpath.basename, found["common_prefixes"]))

    def _read(self, name: str) -> Iterator[bytes]:
        return map(bytes, self._store.get(name).stream(_CHUNK))

    def _write(self, name: str, content: BinaryIO) -> None:
        self._store.put(name, content)

    def _errors(self) -> tuple[type[Exception], ...]:
        from obstore.exceptions import BaseError

        return OSError, ValueError, BaseError

    def _reason(self, error: BaseException) -> str:
        """The server's own words if it answered, and never the library's dump of its state."""
        text = str(error).partition("\n\nDebug source")[0]
        return ": ".join(re.findall(r"<(?:Code|Message)>([^<]*)", text)) or text


class _Server(Place):
    """It goes by `~/.ssh`: its config and keys, and only the hosts that are known there."""

    def __init__(self, address: _Address, env: Environment) -> None:
        self.url, self._address, self._secrets = address.url, address, (address.password,)
        self._root = re.sub(r"^/~(?=/|$)|^$", ".", address.path)
        self._made: set[str] = set()

    @cached_property
    def _files(self) -> Any:
        from sshfs import SSHFileSystem

        _, host, port, _, user, password = self._address
        given = {"port": port, "username": user, "password": password}
        return SSHFileSystem(
            host,
            known_hosts=(),  # the usual files; the library's own default is to trust any host
            connect_timeout=_PATIENCE,
            keepalive_interval=_PATIENCE,
            skip_instance_cache=True,
            **{name: value for name, value in given.items() if value},
        )

    def _list(self, folder: str) -> Listing:
        return {
            posixpath.basename(item["name"]): item["size"] if item["type"] == "file" else None
            for item in self._files.ls(posixpath.join(self._root, folder))
            if item["type"] in ("file", "directory")
        }

    def _read(self, name: str) -> Iterator[bytes]:
        with self._files.open(posixpath.join(self._root, name), "rb") as file:
            yield from iter(partial(file.read, _CHUNK), b"")

    def _write(self, name: str, content: BinaryIO) -> None:
        path = posixpath.join(self._root, name)
        if (folder := posixpath.dirname(path)) not in self._made:
            self._files.makedirs(self._root, exist_ok=True, permissions=_OWNER_ONLY)
            self._files.makedirs(folder, exist_ok=True, permissions=_GROUP_FOLDER)
            self._made.add(folder)
        draft = f"{path}.{os.urandom(6).hex()}.tmp"
        with self._files.open(draft, "wb") as file:
            shutil.copyfileobj(content, file, _CHUNK)
        self._files.mv(draft, path)

    def _errors(self) -> tuple[type[Exception], ...]:
        from asyncssh import Error

        return OSError, ValueError, Error

    def _reason(self, error: BaseException) -> str:
        from asyncssh import HostKeyNotVerifiable

        if isinstance(error, HostKeyNotVerifiable):
            return "its host key is not in ~/.ssh/known_hosts; connect once with ssh, to check it"
        return super()._reason(error)


_SCHEMES = {"s3": (_Bucket, "obstore"), "sftp": (_Server, "sshfs"), "ssh": (_Server, "sshfs")}


def is_url(name: str | os.PathLike[str]) -> bool:
    """Whether a name is meant as a URL, and not as a path."""
    return isinstance(name, str) and bool(_LIKE_A_URL.match(name))


def place_at(name: str | os.PathLike[str], env: Environment) -> Place:
    """The place that a URL or a path names. Nothing is contacted yet. Raises ConfigurationError."""
    text = os.fspath(name)
    scheme, has_slashes, rest = text.partition("://")
    if not text.strip() or (is_url(name) and not has_slashes):
        raise ConfigurationError(f"name {_FORMS}; start a folder that has a colon with ./")
    if not is_url(name):
        return Folder(Path(os.path.abspath(expand_home(text, env.variables))))
    if scheme.lower() == "file" and rest.startswith("/"):
        from urllib.request import url2pathname

        return Folder(Path(os.path.abspath(url2pathname(rest))))
    if scheme.lower() not in _SCHEMES:
        raise ConfigurationError(f"that kind of URL is not known; name {_FORMS}")
    kind, library = _SCHEMES[scheme.lower()]
    address = _address(scheme.lower(), rest)
    if find_spec(library) is None:
        raise ConfigurationError(missing_extra(f"{address.url}, unlike a folder,", "remote"))
    return kind(address, env)


def checked_machine_name(name: str) -> str:
    """The name, if a machine can have it. Raises ConfigurationError."""
    if not re.fullmatch(MACHINE_NAME, name):
        raise ConfigurationError(
            f'"{name}" cannot name a machine; use up to 64 letters, digits, dots, dashes and '
            "underscores, starting with a letter or digit"
        )
    return name


def _address(scheme: str, rest: str) -> _Address:
    """All before the last `@` is credentials, since an S3 secret may hold a slash."""
    credentials, _, public = rest.rpartition("@")
    user, _, password = credentials.partition(":")
    url = f"{scheme}://{public.rstrip('/')}"
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = not (parts.query or parts.fragment or "/" in user)
        if is_plain and re.fullmatch(r"[\w.:-]+", host := parts.hostname or ""):
            return _Address(url, host, parts.port, *map(unquote, (parts.path, user, password)))
    raise ConfigurationError(
        f"that URL is not well formed; name {_FORMS}, and write @, ? and # in a path as "
        "%40, %3F and %23"
    )
