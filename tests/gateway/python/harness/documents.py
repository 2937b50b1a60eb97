"""The service's XML documents."""

from xml.etree import ElementTree

PROPERTIES = "/?restype=service&comp=properties"
STATS = "/?restype=service&comp=stats"
DECLARATION = '<?xml version="1.0" encoding="utf-8"?>'


def elements(**children):
    return "".join(f"<{name}>{text}</{name}>" for name, text in children.items())


def policies(by_id):
    """Each value of `by_id` is a dict with any of Start, Expiry and Permission."""
    return DECLARATION + elements(SignedIdentifiers="".join(
        elements(SignedIdentifier=elements(Id=name, AccessPolicy=elements(**fields)))
        for name, fields in by_id.items()))


def properties(**sections):
    return DECLARATION + elements(StorageServiceProperties=elements(**sections))


def cors_rule(origins="*", methods="GET", headers="", exposed="", age=60):
    return elements(CorsRule=elements(
        AllowedOrigins=origins, AllowedMethods=methods, MaxAgeInSeconds=age,
        ExposedHeaders=exposed, AllowedHeaders=headers))


def parse(reply):
    assert reply.status == 200, str(reply)
    return ElementTree.fromstring(reply.body)
