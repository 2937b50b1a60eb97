"""Writes $batch requests and reads their replies."""

import http.client
import io
import json

from .client import Reply

HEADERS = {"Content-Type": "multipart/mixed; boundary=batch_one"}


def part(method, url, body=None, headers=None, mime=()):
    fields = {"Accept": "application/json;odata=minimalmetadata", **(headers or {})}
    if body is not None:
        fields["Content-Type"] = "application/json"
    return "\r\n".join([
        "Content-Type: application/http", "Content-Transfer-Encoding: binary", *mime, "",
        f"{method} {url} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "",
        "" if body is None else json.dumps(body)])


def _join(boundary, parts):
    return "".join(f"--{boundary}\r\n{text}\r\n" for text in parts) + f"--{boundary}--\r\n"


def change_set(parts, boundary="changeset_one"):
    return f"Content-Type: multipart/mixed; boundary={boundary}\r\n\r\n" + _join(boundary, parts)


def batch(*parts):
    return _join("batch_one", parts)


def send(client, parts):
    return client.post("/$batch", batch(change_set(parts)), HEADERS)


def _leaves(headers, body):
    if not headers.get_content_type().startswith("multipart/"):
        assert headers["Content-Type"] == "application/http", headers
        assert headers["Content-Transfer-Encoding"] == "binary", headers
        yield io.BytesIO(body)
        return
    _, *pieces, end = (b"\r\n" + body).split(b"\r\n--" + headers.get_boundary().encode())
    assert end.rstrip() == b"--", f"no closing boundary in {body!r}"
    for piece in pieces:
        stream = io.BytesIO(piece.removeprefix(b"\r\n"))
        yield from _leaves(http.client.parse_headers(stream), stream.read())


def replies(reply):
    assert reply.status == 202, str(reply)
    return [Reply(int(leaf.readline().split()[1]), http.client.parse_headers(leaf),
                  leaf.read().strip())
            for leaf in _leaves(reply.headers, reply.body)]
