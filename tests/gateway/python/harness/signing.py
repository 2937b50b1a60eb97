"""Signatures, written apart from both the server and the SDKs."""

import base64
import datetime
import hmac
import urllib.parse

VERSION = "2019-02-02"
DEVELOPMENT_ACCOUNT = "devstoreaccount1"
DEVELOPMENT_KEY = (
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==")

# Every signature made here, none of which a server may print.
signatures = set()


def make_key(seed):
    return base64.b64encode(hmac.digest(b"test key", seed.encode(), "sha512")).decode()


def from_now(**delta):
    return datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(**delta)


def iso_from_now(**delta):
    return from_now(**delta).strftime("%Y-%m-%dT%H:%M:%SZ")


def sign(key, fields):
    digest = hmac.digest(base64.b64decode(key), "\n".join(fields).encode(), "sha256")
    signature = base64.b64encode(digest).decode()
    signatures.add(signature)
    return signature


def authorization(scheme, account, key, method, target, headers):
    path, _, query = target.partition("?")
    comp = dict(urllib.parse.parse_qsl(query)).get("comp")
    resource = f"/{account}{path}" + (f"?comp={comp}" if comp else "")
    fields = [headers.get("x-ms-date") or headers.get("Date") or "", resource]
    if scheme == "SharedKey":
        fields[:0] = [method, headers.get("Content-MD5", ""), headers.get("Content-Type", "")]
    return f"{scheme} {account}:{sign(key, fields)}"


def _with_defaults(defaults, given):
    return {name: value for name, value in {**defaults, **given}.items() if value is not None}


def table_sas(account, key, table, **given):
    """Returns query parameters. None leaves out a field that has a default."""
    sas = _with_defaults(dict(sv=VERSION, tn=table, sp="raud", se=iso_from_now(hours=1)), given)
    fields = [sas.get(name, "") for name in "sp st se si sip spr sv spk srk epk erk".split()]
    fields.insert(3, f"/table/{account}/{table.lower()}")
    return {**sas, "sig": sign(key, fields)}


def account_sas(account, key, **given):
    """Returns query parameters. None leaves out a field that has a default."""
    sas = _with_defaults(
        dict(sv=VERSION, ss="t", srt="sco", sp="rwdlacu", se=iso_from_now(hours=1)), given)
    names = "sp ss srt st se sip spr sv".split() + (["ses"] if sas["sv"] >= "2020-12-06" else [])
    return {**sas, "sig": sign(key, [account, *(sas.get(name, "") for name in names), ""])}
