"""Table and account shared access signatures, and stored access policies."""

from harness import documents, signing
from harness.case import SharedServerCase, entity
from harness.client import Client
from harness.signing import iso_from_now

ANY = {"If-Match": "*"}
DENIED = ("AuthorizationPermissionMismatch", "AuthorizationFailure")


class EitherKind:
    """What holds for both kinds of SAS. `self.sas` makes a client."""

    def test_each_operation_needs_exactly_its_permissions(self):
        for needed, method, path, headers, status in (
                ("r", "GET", self.at(), None, 200), ("r", "GET", self.path, None, 200),
                ("u", "PUT", self.at(), ANY, 204), ("u", "MERGE", self.at(), ANY, 204),
                ("u", "POST", self.at(), {"X-HTTP-Method": "MERGE", **ANY}, 204),
                ("au", "POST", self.at(), {"X-HTTP-Method": "MERGE"}, 204),
                ("au", "PUT", self.at(), None, 204), ("au", "MERGE", self.at(), None, 204),
                ("d", "DELETE", self.at(), ANY, 204), ("a", "POST", self.path, None, 201)):
            with self.subTest(method=method, needed=needed):
                if needed != "a":
                    self.client.request("PUT", self.at(), entity())
                body = None if method in ("GET", "DELETE") else entity()
                for lacking in needed:
                    client = self.sas(sp="raud".replace(lacking, ""))
                    self.expect(client.request(method, path, body, headers), 403,
                                "AuthorizationPermissionMismatch")
                self.expect(self.sas(sp=needed).request(method, path, body, headers), status)

    def test_either_key_and_no_other(self):
        for key in self.server.keys:
            self.expect(self.sas(key).get(self.path), 200)
        self.expect(self.sas(signing.make_key("third")).get(self.path), 403, "AuthenticationFailed")

    def test_it_needs_no_headers(self):
        bare = {"x-ms-date": None, "x-ms-version": None}
        self.expect(self.sas().get(self.path, headers=bare), 200)

    def test_times(self):
        for form in ("%Y-%m-%d", "%Y-%m-%dT%H:%MZ", "%Y-%m-%dT%H:%M:%SZ"):
            past, future = (signing.from_now(days=days).strftime(form) for days in (-2, 2))
            self.expect(self.sas(st=past, se=future).get(self.path), 200)
        self.expect(self.sas(st=iso_from_now(minutes=-1), se=iso_from_now(minutes=2))
                    .get(self.path), 200)
        for times in ({"se": iso_from_now(minutes=-1)}, {"st": iso_from_now(minutes=2)}):
            self.expect(self.sas(**times).get(self.path), 403, "AuthenticationFailed")

    def test_addresses(self):
        for allowed in ("127.0.0.1", "127.0.0.1-127.0.0.9", "127.0.0.0-127.0.0.1"):
            self.expect(self.sas(sip=allowed).get(self.path), 200)
        for allowed in ("127.0.0.2", "127.0.0.2-127.0.1.1", "127.0.0.0-127.0.0.0"):
            reply = self.sas(sip=allowed).get(self.path, headers={"X-Forwarded-For": "127.0.0.2"})
            self.expect(reply, 403, "AuthorizationSourceIPMismatch")

    def test_protocols(self):
        self.expect(self.sas(spr="https,http").get(self.path), 200)
        reply = self.sas(spr="https").get(self.path, headers={"X-Forwarded-Proto": "https"})
        self.expect(reply, 403, "AuthorizationProtocolMismatch")

    def test_signed_nonsense_grants_nothing(self):
        for fields in ({"se": None}, {"sp": None}, {"se": "never"}, {"st": "always"},
                       {"sip": "anywhere"}, {"spr": "gopher"}, {"sv": "2015-02-21"}):
            with self.subTest(fields):
                self.assertIn(self.sas(**fields).get(self.path).status, (400, 403))
        self.expect(self.sas(sv="2015-04-05").get(self.path), 200)

    def test_no_field_can_be_changed_or_dropped(self):
        fields = dict(st="2001-01-01", sip="127.0.0.1", spr="https,http", sp="r", **self.signed)
        changes = dict(st="2002-01-01", se="2999-01-01", sip="127.0.0.0-127.0.0.9", sp="ra",
                       sv="2018-03-28", sig="A" * 43 + "=", **self.changed)
        sas = self.sas(**fields).sas
        self.expect(Client(self.server, sas=sas).get(self.path), 200)
        for name, value in changes.items():
            with self.subTest(changed=name):
                reply = Client(self.server, sas={**sas, name: value}).get(self.path)
                self.expect(reply, 403, "AuthenticationFailed")
        for name in sas.keys() - {"tn"}:
            with self.subTest(dropped=name):
                rest = {other: value for other, value in sas.items() if other != name}
                self.assertIn(Client(self.server, sas=rest).get(self.path).status, (400, 401, 403))

    def test_a_repeated_field_grants_nothing_more(self):
        client = self.sas(sp="r")
        for tamper in (lambda head: head.replace("?", "?sp=raud&", 1),
                       lambda head: head.replace(" HTTP/", "&sp=raud HTTP/", 1)):
            self.assertIn(client.post(self.path, entity(), tamper=tamper).status, (400, 403))

    def test_host_style(self):
        client = Client(self.server, sas=self.sas().sas, host=f"{self.server.account}.localhost")
        self.expect(client.get(self.path), 200)

    def test_stored_policies_are_out_of_reach(self):
        self.expect(self.sas().get_xml(self.path + "?comp=acl"), 403)
        self.expect(self.sas().put_xml(self.path + "?comp=acl", ""), 403)


class TableSas(EitherKind, SharedServerCase):
    sas = SharedServerCase.table_sas
    signed = dict(spk="a", srk="a", epk="y", erk="y")
    changed = dict(spk="A", srk="A", epk="z", erk="z")

    def test_only_the_entities_of_its_table(self):
        other = self.new_table()
        client = self.sas()
        self.expect(client.get(self.path.upper()), 200)
        self.expect(client.get(f"/{other}"), 403)
        self.expect(Client(self.server, sas={**client.sas, "tn": other}).get(f"/{other}"), 403)
        self.expect(client.get("/Tables"), 403)
        self.expect(client.post("/Tables", {"TableName": self.table}), 403)
        self.expect(client.request("DELETE", f"/Tables('{self.table}')"), 403)
        self.expect(client.get_xml(documents.PROPERTIES), 403)

    def test_key_ranges(self):
        keys = [(partition, row) for partition in ("a", "b", "c", "d", "d0") for row in "123"]
        self.insert_many([entity(row, partition) for partition, row in keys])
        for bounds, first, last in (
                (dict(spk="b", srk="2", epk="d", erk="2"), ("b", "2"), ("d", "2")),
                (dict(spk="b", epk="d"), ("b", "1"), ("d", "3")),
                (dict(spk="c", srk="2", epk="c", erk="2"), ("c", "2"), ("c", "2")),
                (dict(spk="c", srk="3"), ("c", "3"), keys[-1]),
                (dict(epk="b", erk="1"), keys[0], ("b", "1"))):
            with self.subTest(bounds):
                client = self.sas(**bounds)
                inside = [key for key in keys if first <= key <= last]
                for query in ({}, {"$top": 2}, {"$filter": "RowKey ne '' or PartitionKey eq 'a'"}):
                    self.assertEqual(self.keys(query, client), inside)
                for partition, row in keys:
                    allowed = (partition, row) in inside
                    path = self.at(row, partition)
                    self.expect(client.get(path), 200 if allowed else 404)
                    self.expect(client.request("PUT", path, entity(row, partition)),
                                204 if allowed else 403)

    def test_no_write_leaves_the_range(self):
        self.insert(entity())
        client = self.sas(spk="a", epk="b")
        self.expect(client.post(self.path, entity("s")), 403, *DENIED)
        self.expect(client.request("MERGE", self.at(), entity(), ANY), 403, *DENIED)
        self.expect(client.request("DELETE", self.at(), headers=ANY), 403, *DENIED)
        client.request("PUT", self.at("s", "a"), entity("s", "q"))
        self.assertEqual(self.keys({"$filter": "PartitionKey gt 'b'"}), [("p", "r")])

    def test_no_token_leads_out_of_the_range(self):
        self.insert_many([entity("r", partition) for partition in "abcd"])
        headers = self.client.get(self.path, {"$top": 1}).headers
        tokens = {name: headers[f"x-ms-continuation-{name}"]
                  for name in ("NextPartitionKey", "NextRowKey")}
        self.assertEqual(self.keys(tokens, self.sas(spk="c", epk="c")), [("c", "r")])

    def test_bounds_are_data(self):
        odd = "é' or RowKey ne '"
        self.insert_many([entity("r", odd), entity()])
        self.assertEqual(self.keys({}, self.sas(spk=odd, epk=odd)), [(odd, "r")])


class AccountSas(EitherKind, SharedServerCase):
    sas = SharedServerCase.account_sas
    signed = dict(ss="t", srt="o")
    changed = dict(ss="bt", srt="so")

    def test_the_services_must_include_tables(self):
        self.expect(self.sas(ss="bqtf").get(self.path), 200)
        self.expect(self.sas(ss="bqf").get(self.path), 403, "AuthorizationServiceMismatch")

    def test_later_versions_sign_an_encryption_scope(self):
        for version in ("2020-10-02", "2020-12-06", "2022-11-02"):
            self.expect(self.sas(sv=version).get(self.path), 200)

    def test_each_operation_needs_its_resource_type_and_one_of_its_permissions(self):
        def stats(client):
            prefix = f"/{self.server.account}-secondary"
            return Client(self.server, sas=client.sas, prefix=prefix).get_xml(documents.STATS)

        for kind, letters, status, send in (
                ("s", "r", 200, lambda c: c.get_xml(documents.PROPERTIES)),
                ("s", "r", 200, stats),
                ("s", "w", 202,
                 lambda c: c.put_xml(documents.PROPERTIES, documents.properties(Cors=""))),
                ("c", "cw", 201, lambda c: c.post("/Tables", {"TableName": self.new_name()})),
                ("c", "d", 204, lambda c: c.request("DELETE", f"/Tables('{self.new_table()}')")),
                ("o", "r", 200, lambda c: c.get(self.path))):
            with self.subTest(kind=kind, letters=letters):
                for letter in letters:
                    self.expect(send(self.sas(srt=kind, sp=letter)), status)
                self.expect(send(self.sas(srt="sco".replace(kind, ""))), 403,
                            "AuthorizationResourceTypeMismatch")
                others = "".join(letter for letter in "rwdlacu" if letter not in letters)
                self.expect(send(self.sas(sp=others)), 403, "AuthorizationPermissionMismatch")

    def test_listing_tables(self):
        self.expect(self.sas(srt="s", sp="l").get("/Tables"), 200)
        self.expect(self.sas(sp="rwdacu").get("/Tables"), 403, "AuthorizationPermissionMismatch")
        self.expect(self.sas(srt="o").get("/Tables"), 403, "AuthorizationResourceTypeMismatch")

    def test_it_takes_nothing_from_a_stored_policy(self):
        text = documents.policies({"all": {"Expiry": iso_from_now(hours=1), "Permission": "raud"}})
        self.expect(self.client.put_xml(self.path + "?comp=acl", text), 204)
        self.assertIn(self.sas(si="all", sp=None, se=None).get(self.path).status, (400, 403))


class StoredPolicies(SharedServerCase):
    READ = {"Start": "2001-02-03T04:05:06Z", "Expiry": "2999-01-01T00:00:00.5Z", "Permission": "r"}

    def put(self, by_id):
        return self.client.put_xml(self.path + "?comp=acl", documents.policies(by_id))

    def get(self):
        return self.client.get_xml(self.path + "?comp=acl")

    def ids(self):
        return [element.text for element in documents.parse(self.get()).iter("Id")]

    def named(self, name, **fields):
        return self.table_sas(**{"si": name, "sp": None, "se": None, **fields})

    def test_the_form_of_the_reply(self):
        self.assertEqual(self.ids(), [])
        self.expect(self.put({"a&amp;b": self.READ, "bare": {}}), 204)
        self.assertTrue(self.get().body.startswith(b"\xef\xbb\xbf<?xml"))
        self.assertEqual(self.get().headers.get_content_type(), "application/xml")
        full, bare = documents.parse(self.get())
        self.assertEqual(full.findtext("Id"), "a&b")
        self.assertEqual({field.tag: field.text for field in full.find("AccessPolicy")},
                         {"Start": "2001-02-03T04:05:06.0000000Z",
                          "Expiry": "2999-01-01T00:00:00.5000000Z", "Permission": "r"})
        self.assertEqual([child.tag for child in bare], ["Id"])

    def test_a_reply_can_be_sent_back_as_it_came(self):
        self.put({"one": self.READ, "bare": {}})
        before = self.get().body
        self.expect(self.client.put_xml(self.path + "?comp=acl", before), 204)
        self.assertEqual(self.get().body, before)

    def test_put_replaces_all_and_an_empty_body_clears(self):
        self.put({"one": self.READ, "two": self.READ})
        self.put({"three": self.READ})
        self.assertEqual(self.ids(), ["three"])
        self.expect(self.client.put_xml(self.path + "?comp=acl", ""), 204)
        self.assertEqual(self.ids(), [])

    def test_up_to_five_with_ids_of_up_to_64_characters(self):
        five = {letter * 64: self.READ for letter in "abcde"}
        self.expect(self.put(five), 204)
        self.expect(self.put({**five, "f": self.READ}), 400)
        self.expect(self.put({"a" * 65: self.READ}), 400)
        self.assertEqual(self.ids(), list(five))

    def test_malformed_documents(self):
        for text in ("nonsense", "<SignedIdentifiers>", "<Other/>", "<a>" * 100_000):
            with self.subTest(text[:20]):
                reply = self.client.put_xml(self.path + "?comp=acl", text)
                self.expect(reply, 400, "InvalidXmlDocument")
        for fields in ({"Expiry": "never"}, {"Permission": "z"}):
            self.expect(self.put({"one": fields}), 400)

    def test_a_missing_table_has_none(self):
        self.expect(self.client.get_xml("/Missing?comp=acl"), 404)
        self.expect(self.client.put_xml("/Missing?comp=acl", documents.policies({"a": {}})), 404)

    def test_a_sas_takes_its_fields_from_the_policy(self):
        self.put({"read": self.READ, "over": {**self.READ, "Expiry": "2002-01-01T00:00:00Z"},
                  "early": {**self.READ, "Start": "2998-01-01T00:00:00Z"}})
        self.expect(self.named("read").get(self.path), 200)
        self.expect(self.named("read").get(self.path.upper()), 200)
        self.expect(self.named("read").post(self.path, entity()), 403, *DENIED)
        for name in ("over", "early", "unknown"):
            self.expect(self.named(name).get(self.path), 403)
        self.expect(self.table_sas(si="unknown").get(self.path), 403)

    def test_each_field_comes_from_exactly_one_place(self):
        self.put({"full": self.READ, "part": {"Permission": "r"}})
        for fields in ({"sp": "r"}, {"st": "2001-01-01"}, {"se": "2999-01-01"}):
            self.expect(self.named("full", **fields).get(self.path), 400)
        self.expect(self.named("part", se="2999-01-01").get(self.path), 200)
        self.assertIn(self.named("part").get(self.path).status, (400, 403))

    def test_the_name_of_the_policy_is_signed(self):
        self.put({"one": self.READ, "two": self.READ})
        client = Client(self.server, sas={**self.named("one").sas, "si": "two"})
        self.expect(client.get(self.path), 403, "AuthenticationFailed")

    def test_changing_or_removing_the_policy_revokes(self):
        client = self.named("one")
        for after in ({"one": {**self.READ, "Permission": "a"}}, {}):
            self.put({"one": self.READ})
            self.expect(client.get(self.path), 200)
            self.put(after)
            self.expect(client.get(self.path), 403)

    def test_policies_belong_to_one_table_and_die_with_it(self):
        self.put({"one": self.READ})
        client, other = self.named("one"), self.new_table()
        self.expect(client.get(self.path), 200)
        sas = signing.table_sas(self.server.account, self.server.key, other,
                                si="one", sp=None, se=None)
        self.expect(Client(self.server, sas=sas).get(f"/{other}"), 403)
        self.expect(self.client.request("DELETE", f"/Tables('{self.table}')"), 204)
        self.new_table(self.table)
        self.assertEqual(self.ids(), [])
        self.expect(client.get(self.path), 403)
