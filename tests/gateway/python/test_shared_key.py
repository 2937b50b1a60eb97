"""SharedKey and SharedKeyLite, and the two styles of address."""

import re

from harness import batches, documents, signing
from harness.case import SharedServerCase, entity
from harness.client import Client, http_date


class SharedKey(SharedServerCase):
    scheme = "SharedKey"

    def setUp(self):
        super().setUp()
        self.client = Client(self.server, scheme=self.scheme)

    def refused(self, reply):
        self.expect(reply, 403, "AuthenticationFailed")

    def swap(self, old, new):
        def tamper(head):
            self.assertIn(old, head)
            return head.replace(old, new, 1)
        return tamper

    def test_either_key_and_no_other(self):
        for key in self.server.keys:
            self.expect(Client(self.server, scheme=self.scheme, key=key).get(self.path), 200)
        for key in (signing.make_key("third"), signing.DEVELOPMENT_KEY):
            self.refused(Client(self.server, scheme=self.scheme, key=key).post(self.path, entity()))
        self.assertEqual(self.keys(), [])

    def test_a_refusal_does_not_reveal_the_right_signature(self):
        date = {"x-ms-date": http_date()}
        head, _ = self.client.prepare("GET", self.path, headers=date)
        right = re.search(rb"Authorization: \w+ \w+:(\S+)", head)[1]
        wrong = Client(self.server, scheme=self.scheme, key=signing.make_key("third"))
        self.assertNotIn(right, wrong.get(self.path, headers=date).body)

    def test_malformed_authorization(self):
        start = f"{self.scheme} {self.server.account}"
        other = {"SharedKey": "SharedKeyLite", "SharedKeyLite": "SharedKey"}[self.scheme]
        for template in ("", self.scheme, start, start + ":", start + ":!!!", start + ":{short}",
                         start + ":{whole}AAAA", self.scheme + " otheraccount:{whole}",
                         f"{other} {self.server.account}:{{whole}}", "Bearer {whole}"):
            def tamper(head):
                return re.sub(r"(?<=Authorization: ).*:(\S+)", lambda found: template.format(
                    whole=found[1], short=found[1][:40]), head)

            with self.subTest(template):
                self.assertIn(self.client.get(self.path, tamper=tamper).status, (400, 401, 403))

    def test_the_date_is_at_most_15_minutes_old(self):
        for name in ("x-ms-date", "Date"):
            def dated(minutes):
                headers = {"x-ms-date": None, name: http_date(minutes=-minutes)}
                return self.client.get(self.path, headers=headers)

            self.expect(dated(14), 200)
            self.refused(dated(16))

    def test_x_ms_date_outranks_date(self):
        old = http_date(hours=-1)
        self.expect(self.client.get(self.path, headers={"Date": old}), 200)
        self.refused(self.client.get(self.path, headers={"Date": http_date(), "x-ms-date": old}))

    def test_a_date_is_needed(self):
        for date in (None, "yesterday"):
            reply = self.client.get(self.path, headers={"x-ms-date": date})
            self.assertIn(reply.status, (400, 403))

    def test_the_date_the_path_and_comp_are_signed(self):
        date = http_date(minutes=-2)
        self.refused(self.client.get(self.path, headers={"x-ms-date": date},
                                     tamper=self.swap(date, http_date())))
        self.refused(self.client.get(self.path, tamper=self.swap(self.table, self.new_table())))
        self.refused(self.client.get(self.at(), tamper=self.swap("'r'", "%27r%27")))
        self.refused(self.client.get(self.path, tamper=self.swap(" HTTP/", "?comp=acl HTTP/")))
        self.expect(self.client.get_xml(self.path + "?timeout=5&comp=acl"), 200)

    def test_other_parameters_are_not_signed(self):
        self.expect(self.client.get(self.path, tamper=self.swap(" HTTP/", "?$top=1 HTTP/")), 200)

    def test_only_shared_key_signs_the_verb_and_the_content_headers(self):
        body = '{}'
        digest = {"Content-MD5": "mZFLkyvTelC5g8XnyQrpOw=="}
        self.expect(self.client.request("PUT", self.at(), body, digest), 204)
        for tamper in (self.swap("PUT ", "MERGE "), self.swap("Content-MD5", "X-Was-MD5"),
                       self.swap("Type: application/json", "Type: application/json;charset=utf-8")):
            reply = self.client.request("PUT", self.at(), body, digest, tamper=tamper)
            self.assertEqual(reply.status == 403, self.scheme == "SharedKey", str(reply))

    def test_host_style(self):
        host = f"{self.server.account}.table.localhost:{self.server.port}"
        client = Client(self.server, scheme=self.scheme, host=host)
        reply = self.expect(client.post(self.path, entity()), 201)
        self.assertEqual(reply.headers["Location"], f"http://{host}{self.at()}")
        self.assertEqual(reply.json["odata.metadata"],
                         f"http://{host}/$metadata#{self.table}/@Element")
        self.expect(client.get_xml(documents.PROPERTIES), 200)
        parts = [batches.part("POST", f"http://{host}{self.path}", entity("s")),
                 batches.part("POST", self.path, entity("t"))]
        self.expect(batches.send(client, parts), 202)
        self.assertEqual(self.rows(), ["r", "s", "t"])


class SharedKeyLite(SharedKey):
    scheme = "SharedKeyLite"


class Strangers(SharedServerCase):
    def test_nothing_is_open_to_an_unsigned_request(self):
        nobody = Client(self.server, scheme=None)
        for method, path in (("GET", "/Tables"), ("POST", "/Tables"), ("GET", "/Missing()"),
                             ("DELETE", f"/Tables('{self.table}')"), ("GET", self.path),
                             ("PUT", self.at()), ("POST", "/$batch"),
                             ("GET", self.path + "?comp=acl"), ("GET", documents.PROPERTIES)):
            with self.subTest(method=method, path=path):
                body = entity() if method in ("PUT", "POST") else None
                self.assertIn(nobody.request(method, path, body).status, (401, 403))
        self.assertEqual(self.keys(), [])

    def test_another_account_is_not_served(self):
        for prefix in ("/otheraccount", f"/{self.server.account}x"):
            reply = Client(self.server, prefix=prefix).get(self.path)
            self.assertIn(reply.status, (400, 403, 404))
