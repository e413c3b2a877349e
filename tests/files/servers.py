"""Real servers on loopback, which can be told to fail: S3 (moto), HTTP and FTP. Each comes as a fixture."""

import itertools
import logging
import os
import re
import socket
import threading
import zlib
from contextlib import contextmanager
from http import HTTPStatus

import pytest

HOST = "127.0.0.1"
CUT = "cut"
_buckets = itertools.count()


class Faulty:
    """A WSGI application around another. `requests` lists each as "METHOD /path?query"."""

    def __init__(self, application):
        self.application = application
        self.reset()

    def reset(self):
        self.requests, self.rules, self.sent = [], [], 0

    def fail(self, pattern, fault, times=10**9, after=0):
        """Answer requests that match with a status, or `CUT` the connection halfway through the answer."""
        self.rules.append({"pattern": pattern, "fault": fault, "times": times, "after": after})

    def __call__(self, environ, start_response):
        request = f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}?{environ['QUERY_STRING']}"
        self.requests.append(request)
        fault = self._fault(request)
        if isinstance(fault, int):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            code = "AccessDenied" if fault == 403 else "ServiceUnavailable"
            body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
            start_response(f"{fault} {HTTPStatus(fault).phrase}", [("Content-Length", str(len(body)))])
            yield b"" if environ["REQUEST_METHOD"] == "HEAD" else body
            return
        body = b"".join(self.application(environ, start_response))
        self.sent += len(body)
        yield body[: len(body) // 2] if fault else body
        if fault:
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)

    def _fault(self, request):
        for rule in self.rules:
            if rule["times"] and re.match(rule["pattern"], request):
                rule["after"] -= 1
                if rule["after"] < 0:
                    rule["times"] -= 1
                    return rule["fault"]
        return None


@contextmanager
def serving(application):
    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    faulty = Faulty(application)
    server = pytest.importorskip("werkzeug.serving").make_server(HOST, 0, faulty, threaded=True)
    faulty.address = f"http://{HOST}:{server.server_port}"
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield faulty
    finally:
        server.shutdown()
        thread.join()


@pytest.fixture(scope="session")
def s3_server():
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    pytest.importorskip("s3fs")
    moto = pytest.importorskip("moto.moto_server.werkzeug_app")
    with serving(moto.create_backend_app("s3")) as server:
        keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up-too"}
        server.client = pytest.importorskip("boto3").client(
            "s3", endpoint_url=server.address, region_name="us-east-1", **keys
        )
        server.options = {
            "key": "made-up",
            "secret": "made-up-too",
            "endpoint_url": server.address,
            "default_block_size": 5 << 20,
            "config_kwargs": {"retries": {"total_max_attempts": 1}},
        }
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """A new bucket at `url`, for `storage_options=s3.options`. `put`, `get` and `keys` are those of another client."""
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 2)
    server, bucket = s3_server, f"bucket-{os.getpid()}-{next(_buckets)}"
    client = server.client
    server.reset()
    client.create_bucket(Bucket=bucket)
    server.reset()
    server.bucket, server.url = bucket, f"s3://{bucket}"
    server.put = lambda key, data: client.put_object(Bucket=bucket, Key=key, Body=data)
    server.get = lambda key: client.get_object(Bucket=bucket, Key=key)["Body"].read()
    server.keys = lambda: [item["Key"] for item in client.list_objects_v2(Bucket=bucket).get("Contents", [])]
    return server


@pytest.fixture
def web():
    """Serves the dict `files` at `address`, with ranges unless `ranges` is set to false."""
    pytest.importorskip("fsspec")
    pytest.importorskip("aiohttp")
    wrappers = pytest.importorskip("werkzeug.wrappers")

    @wrappers.Request.application
    def application(request):
        if request.path[1:] in server.files:
            data = server.files[request.path[1:]]
            response = wrappers.Response(data, mimetype="application/octet-stream")
            response.set_etag(str(zlib.adler32(data)))
            return response.make_conditional(request, accept_ranges=server.ranges, complete_length=len(data))
        folder = request.path[1:].rstrip("/") + "/"
        links = [f'<a href="{name[len(folder) :]}">x</a>' for name in server.files if name.startswith(folder)]
        page = '<a href="../">up</a> <a href="?C=N">sort</a>' + "".join(links)
        return wrappers.Response(page, 200 if links else 404, mimetype="text/html")

    with serving(application) as server:
        server.files, server.ranges = {}, True
        yield server


@pytest.fixture
def ftp(tmp_path):
    """Serves `tmp_path`. Returns the URL for a user with some of pyftpdlib's rights."""
    pytest.importorskip("fsspec")
    pytest.importorskip("pyftpdlib")
    from pyftpdlib import authorizers, handlers, ioloop, servers

    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())

    class Handler(handlers.FTPHandler):
        authorizer = authorizers.DummyAuthorizer()

    def url(rights="elrdfmw"):
        if not Handler.authorizer.has_user(rights):
            Handler.authorizer.add_user(rights, "made-up", str(tmp_path), rights)
        return f"ftp://{rights}:made-up@{HOST}:{server.address[1]}"

    def run():
        while not done.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    server, done = servers.FTPServer((HOST, 0), Handler, ioloop.IOLoop()), threading.Event()
    thread = threading.Thread(target=run)
    thread.start()
    yield url
    done.set()
    thread.join()


@pytest.fixture
def memory():
    system = pytest.importorskip("fsspec").filesystem("memory")
    yield system
    system.store.clear()
    system.pseudo_dirs[:] = [""]
