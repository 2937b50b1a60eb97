"""A raw HTTP client, for what the SDKs cannot send and what they hide."""

import email.utils
import http.client
import json
import re
import socket
import ssl
import urllib.parse

from . import signing
from .server import PATIENCE_SECONDS


def address(table, partition, row):
    partition, row = (urllib.parse.quote(key.replace("'", "''"), safe="'")
                      for key in (partition, row))
    return f"/{table}(PartitionKey='{partition}',RowKey='{row}')"


def accept(level):
    return {"Accept": f"application/json;odata={level}metadata"}


def http_date(**delta):
    return email.utils.format_datetime(signing.from_now(**delta), usegmt=True)


class Reply:
    def __init__(self, status, headers, body):
        self.status, self.headers, self.body = status, headers, body

    @classmethod
    def read(cls, connection, method="GET"):
        """Reads one reply from a socket."""
        with http.client.HTTPResponse(connection, method=method) as response:
            response.begin()
            return cls(response.status, response.headers, response.read())

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def code(self):
        """The error code, from JSON or from XML."""
        if self.body.startswith(b'{"odata.error"'):
            return self.json["odata.error"]["code"]
        found = re.search(rb"<(?:m:)?[Cc]ode>(\w+)<", self.body)
        return found and found[1].decode()

    @property
    def message(self):
        return self.json["odata.error"]["message"]["value"]

    def __str__(self):
        return f"{self.status} {self.body[:400]!r}"


class Client:
    """Signs with `scheme`, or with `sas` if there is one. `host` asks for host-style addresses."""

    def __init__(self, server, *, scheme="SharedKey", key=None, sas=None, host=None, prefix=None):
        self.server, self.sas, self.key = server, sas, key or server.key
        self.scheme = None if sas else scheme
        self.host = host or f"127.0.0.1:{server.port}"
        self.prefix = prefix or ("" if host else f"/{server.account}")

    def connect(self):
        connection = socket.create_connection(("127.0.0.1", self.server.port), PATIENCE_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not self.server.authority:
            return connection
        context = ssl.create_default_context(cafile=self.server.authority)
        context.verify_flags |= ssl.VERIFY_X509_STRICT  # The default from Python 3.13 on.
        return context.wrap_socket(connection, server_hostname="127.0.0.1")

    def prepare(self, method, path, body=None, headers=None, query=None, tamper=None):
        """Returns the head and the body. None removes a header. `tamper` acts after signing."""
        parameters = urllib.parse.urlencode({**(query or {}), **(self.sas or {})})
        target = self.prefix + path
        if parameters:
            target += ("&" if "?" in path else "?") + parameters
        fields = {"Host": self.host, "x-ms-version": signing.VERSION, "x-ms-date": http_date(),
                  **accept("minimal")}
        if isinstance(body, dict):
            body = json.dumps(body, ensure_ascii=False)
        if isinstance(body, str):
            body = body.encode()
        if body is not None:
            fields.update({"Content-Type": "application/json", "Content-Length": len(body)})
        fields.update(headers or {})
        fields = {name: value for name, value in fields.items() if value is not None}
        if self.scheme:
            fields["Authorization"] = signing.authorization(
                self.scheme, self.server.account, self.key, method, target, fields)
        head = f"{method} {target} HTTP/1.1\r\n"
        head += "".join(f"{name}: {value}\r\n" for name, value in fields.items()) + "\r\n"
        return (tamper(head) if tamper else head).encode(), body or b""

    def request(self, method, path, body=None, headers=None, query=None, tamper=None, over=None):
        """Uses a new connection, unless `over` is one."""
        message = b"".join(self.prepare(method, path, body, headers, query, tamper))
        if over:
            over.sendall(message)
            return Reply.read(over, method)
        with self.connect() as connection:
            connection.sendall(message)
            return Reply.read(connection, method)

    def get(self, path, query=None, **options):
        return self.request("GET", path, query=query, **options)

    def post(self, path, body, headers=None, **options):
        return self.request("POST", path, body, headers, **options)

    def put_xml(self, path, text):
        return self.request("PUT", path, text, {"Content-Type": "application/xml", "Accept": None})

    def get_xml(self, path):
        return self.get(path, headers={"Accept": "application/xml"})
