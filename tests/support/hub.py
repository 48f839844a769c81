"""A stand-in for the Hugging Face Hub on loopback, with a second port as its storage and as a plain server.

with StandInHub() as hub:
    hub.add("org/name", folder)
    run("info", "org/name", env=hub.env)
"""

import hashlib
import html
import json
import os
import re
import ssl
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

TOKEN = "hf_standInTokenThatOpensEverything"
OTHER_TOKEN = "hf_standInTokenOfAnotherAccount"
KEPT_IN_GIT = (".json", ".md", ".txt", ".jinja", ".yaml")
LARGEST_HASHED = 64 << 20  # a benchmark's files get the digest of their path


@dataclass
class File:
    path: Path

    @cached_property
    def size(self):
        return self.path.stat().st_size

    @cached_property
    def is_large(self):
        return self.path.suffix not in KEPT_IN_GIT

    @cached_property
    def etag(self):
        content = self.path.read_bytes() if self.size <= LARGEST_HASHED else bytes(self.path)
        if self.is_large:
            return hashlib.sha256(content).hexdigest()
        return hashlib.sha1(b"blob %d\0" % self.size + content).hexdigest()

    def entry(self, name):
        entry = {"type": "file", "oid": self.etag[:40], "size": self.size, "path": name}
        large = {"lfs": {"oid": self.etag, "size": self.size, "pointerSize": 134}}
        return entry | large if self.is_large else entry


@dataclass
class Repository:
    access: str  # "public", "private", "gated" or "disabled"
    refs: dict = field(default_factory=dict)
    commits: dict = field(default_factory=dict)


@dataclass
class Request:
    port: str  # "hub" or "storage"
    method: str
    path: str
    range: str
    authorization: str
    status: int = 0
    span: tuple = (0, 0)  # the bytes of a file that were sent


@dataclass
class Fault:
    """What happens, `times` times, to the requests whose "PORT METHOD PATH" has `pattern` in it."""

    pattern: str
    times: float = 1
    status: int = 0  # answer with this, and `headers`
    headers: dict = field(default_factory=dict)
    cut_after: int = -1  # close the connection after this many bytes of the body
    stall: float = 0  # say nothing for this many seconds
    then: object = None  # call this first


class Refusal(Exception):
    def __init__(self, status, code=None, message=None):
        self.status = status
        self.headers = {k: v for k, v in (("X-Error-Code", code), ("X-Error-Message", message)) if v}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.hub, url = self.server.hub, urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        heard = self.headers["Range"], self.headers["Authorization"]
        self.record = Request(self.server.role, self.command, url.path, *heard)
        self.fault = self.hub.admit(self.record)
        self.hub.closing.wait(self.hub.delay + self.fault.stall)
        self.hub.count_in_flight(-1)  # before the answer, upon which the client may ask again at once
        if self.fault.then:
            self.fault.then()
        try:
            if self.fault.status:
                return self.answer(self.fault.status, self.fault.headers)
            (self.serve_hub if self.server.role == "hub" else self.serve_storage)(url.path)
        except Refusal as refusal:
            self.answer(refusal.status, refusal.headers, b'{"error": "refused"}')

    do_HEAD = do_GET

    def begin(self, status, headers, length):
        self.record.status = status
        self.send_response(status)
        for name, value in ({"Content-Length": length} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return 0
        self.close_connection |= 0 <= self.fault.cut_after < length
        return self.fault.cut_after if 0 <= self.fault.cut_after < length else length

    def answer(self, status, headers, body=b""):
        self.wfile.write(body[: self.begin(status, headers, len(body))])

    def answer_json(self, value, headers=None):
        self.answer(200, {"Content-Type": "application/json"} | (headers or {}), json.dumps(value).encode())

    def send_file(self, path, headers):
        size, asked = path.stat().st_size, re.fullmatch(r"bytes=(\d+)-(\d*)", self.record.range or "")
        start, end, status = 0, size, 200
        if asked and not self.hub.ignores_range:
            start, end, status = int(asked[1]), min(int(asked[2] or size) + 1, size), 206
            if start >= size:
                return self.answer(416, {"Content-Range": f"bytes */{size}"})
            headers = headers | {"Content-Range": f"bytes {start}-{end - 1}/{size}"}
        end = start + self.begin(status, headers | self.fault.headers, end - start)
        with open(path, "rb") as file:
            for at in range(start, end, 1 << 20):
                count = min(1 << 20, end - at)
                self.hub.take_turn_on_the_link(count)
                self.record.span = start, at + count
                self.connection.sendfile(file, at, count)

    def commit_of(self, name, revision, reads_files):
        """The commit and its files, if this request may see them."""
        token, repository = self.record.authorization, self.hub.repositories.get(name)
        if token not in (None, f"Bearer {TOKEN}", f"Bearer {OTHER_TOKEN}"):
            raise Refusal(401, None, "Invalid credentials in Authorization header")
        trusted = token == f"Bearer {TOKEN}"
        if not repository or (repository.access == "private" and not trusted):
            raise (
                Refusal(404, "RepoNotFound") if token else Refusal(401, None, "Invalid username or password.")
            )
        if repository.access == "disabled":
            raise Refusal(403, None, "Access to this resource is disabled.")
        if repository.access == "gated" and reads_files and not trusted:
            raise Refusal(403 if token else 401, "GatedRepo", f"Access to model {name} is restricted.")
        commit = repository.refs.get(unquote(revision), revision)
        if commit not in repository.commits:
            raise Refusal(404, "RevisionNotFound")
        return commit, repository.commits[commit]

    def serve_hub(self, path):
        for old, new in self.hub.renamed.items():
            if f"/{old}/" in path:
                return self.answer(307, {"Location": self.path.replace(old, new, 1)})
        if found := re.fullmatch(r"/api/(?:models/|(datasets/))([^/]+/[^/]+)(?:/(\w+)/([^/]+)/?(.*))?", path):
            commit, files = self.commit_of((found[1] or "") + found[2], found[4] or "main", False)
            if found[3] == "tree":
                return self.serve_tree(path, files, unquote(found[5]))
            return self.answer_json(
                {"id": found[2], "sha": commit, "siblings": [{"rfilename": f} for f in files]}
            )
        cached = re.fullmatch(r"/api/resolve-cache/models/((?:datasets/)?[^/]+/[^/]+)/(\w+)/(.+)", path)
        found = cached or re.fullmatch(r"/((?:datasets/)?[^/]+/[^/]+)/resolve/([^/]+)/(.+)", path)
        if not found:
            raise Refusal(404)
        commit, files = self.commit_of(found[1], found[2], True)
        file, headers = files.get(unquote(found[3])), {"X-Repo-Commit": commit}
        if not file:
            return self.answer(404, headers | {"X-Error-Code": "EntryNotFound"})
        if cached or self.hub.is_mirror:
            return self.send_file(file.path, headers | {"ETag": f'"{file.etag}"'})
        headers |= {"X-Linked-Etag": f'"{file.etag}"'}
        if file.is_large:
            signed = self.hub.sign(file, self.record.range)
            return self.answer(302, headers | {"X-Linked-Size": file.size, "Location": signed}, b"Found.")
        self.answer(307, headers | {"Location": f"/api/resolve-cache/models/{found[1]}/{commit}/{found[3]}"})

    def serve_tree(self, path, files, folder):
        entries = {name: file.entry(name) for name, file in files.items()}
        for parent in {str(parent) for name in files for parent in Path(name).parents} - {"."}:
            entries[parent] = {"type": "directory", "oid": "0" * 40, "size": 0, "path": parent}
        if folder and entries.get(folder, {}).get("type") != "directory":
            raise Refusal(404, "EntryNotFound")
        prefix, recursive = folder and folder + "/", self.query.get("recursive", "").lower() == "true"
        below = [name for name in sorted(entries) if name.startswith(prefix)]
        names = [name for name in below if recursive or "/" not in name[len(prefix) :]]
        end = int(self.query.get("cursor", 0)) + self.hub.page_size
        link = {"Link": f'<{self.hub.url}{path}?recursive={recursive}&cursor={end}>; rel="next"'}
        page = [entries[name] for name in names[end - self.hub.page_size : end]]
        self.answer_json(page, link if end < len(names) else {})

    def serve_storage(self, path):
        if path.startswith("/signed/"):
            file, bound_to = self.hub.signatures.get(self.query.get("Signature"), (None, None))
            if not file or bound_to not in (None, self.record.range):
                raise Refusal(403)
            return self.send_file(file.path, {"ETag": f'"{file.etag[::-1]}"'})  # not the content's SHA-256
        site, _, name = unquote(path)[1:].partition("/")
        folder, has_index = self.hub.sites.get(site, (None, False))
        if folder and (folder / name).is_file():
            return self.send_file(folder / name, {"ETag": f'"{(folder / name).stat().st_mtime_ns}"'})
        if not (has_index and (folder / name).is_dir()):
            raise Refusal(404)
        if not path.endswith("/"):
            return self.answer(301, {"Location": path + "/"})
        names = ["../"] + [entry.name + "/" * entry.is_dir() for entry in (folder / name).iterdir()]
        links = "".join(f'<a href="{html.escape(quote(n, "/&;"))}">{html.escape(n)}</a>\n' for n in names)
        page = f"<html><head><title>Index of {path}</title></head><body>{links}</body></html>"
        self.answer(200, {"Content-Type": "text/html"}, page.encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, hub, role, certificate):
        super().__init__(("127.0.0.1", 0), Handler)
        self.hub, self.role = hub, role
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # a client may hang up when it likes
            super().handle_error(request, client_address)


class StandInHub:
    """`delay` is seconds added to each request, `bandwidth` bytes a second for all files together, and
    `certificate` a PEM file with its key, for https. The attributes set first may be changed at any time."""

    def __init__(self, delay=0.0, bandwidth=None, certificate=None):
        self.delay, self.bandwidth = delay, bandwidth
        self.page_size = 1000
        self.ignores_range = False
        self.is_mirror = False  # files come from the Hub's own port, with no redirect
        self.binds_every_url = False  # even one that was resolved without a range serves no other
        self.renamed = {}
        self.requests, self.most_in_flight = [], 0

        self.repositories, self.sites, self.signatures, self.faults = {}, {}, {}, []
        self.lock, self.closing, self.in_flight, self.link_free_at = threading.Lock(), threading.Event(), 0, 0
        self.home = tempfile.TemporaryDirectory()
        self.servers = [Server(self, role, certificate) for role in ("hub", "storage")]
        self.url, self.storage_url = (server.url for server in self.servers)
        self.env = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": self.home.name,
            "HF_HUB_CACHE": f"{self.home.name}/hub",
            "HF_TOKEN_PATH": f"{self.home.name}/token",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_PROFILE": "",
            "HF_TOKEN": "",
            "HUGGING_FACE_HUB_TOKEN": "",
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.home.cleanup()

    def stop(self):
        self.closing.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def add(self, name, source, revision="main", access="public"):
        """Commits a folder, or one file, to a repository. Returns the commit."""
        source = Path(source).absolute()
        root, paths = (source, source.rglob("*")) if source.is_dir() else (source.parent, [source])
        repository = self.repositories.setdefault(name, Repository(access))
        commit = hashlib.sha1(f"{name} {len(repository.commits)}".encode()).hexdigest()
        repository.commits[commit] = {str(p.relative_to(root)): File(p) for p in paths if p.is_file()}
        repository.refs[revision] = commit
        return commit

    def publish(self, folder, index=False):
        """Serves a folder as any web server would, with or without pages that list it. Returns its URL."""
        site = f"site{len(self.sites)}"
        self.sites[site] = Path(folder).absolute(), index
        return f"{self.storage_url}/{site}"

    def fail(self, pattern, **how):
        self.faults.append(Fault(pattern, **how))

    def expire_urls(self):
        self.signatures.clear()

    def seen(self, pattern):
        return [r for r in self.requests if re.search(pattern, f"{r.port} {r.method} {r.path}")]

    def sign(self, file, asked_range):
        signature = os.urandom(12).hex() + "~+/="
        self.signatures[signature] = file, asked_range or ("none" if self.binds_every_url else None)
        return f"{self.storage_url}/signed/{quote(file.path.name)}?Signature={quote(signature, safe='')}"

    def count_in_flight(self, change):
        with self.lock:
            self.in_flight += change
            self.most_in_flight = max(self.most_in_flight, self.in_flight)

    def admit(self, request):
        """Records a request, and returns the fault that it meets."""
        self.count_in_flight(+1)
        with self.lock:
            self.requests.append(request)
            for fault in self.faults:
                if fault.times > 0 and re.search(
                    fault.pattern, f"{request.port} {request.method} {request.path}"
                ):
                    fault.times -= 1
                    return fault
        return Fault("")

    def take_turn_on_the_link(self, count):
        if self.bandwidth:
            with self.lock:  # a late sender may make up for a few milliseconds
                start = max(self.link_free_at, time.monotonic() - 0.005)
                turn = self.link_free_at = start + count / self.bandwidth
            time.sleep(max(0, turn - time.monotonic()))
