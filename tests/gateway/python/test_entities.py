"""Reads and writes of one entity, and the limits on it."""

import base64
import concurrent.futures
import json

from harness.case import Case, SharedServerCase, entity, own, typed
from harness.client import Client

ANY = {"If-Match": "*"}


class UniqueIndex(Case):
    def test_of_concurrent_writers_of_one_value_exactly_one_wins(self):
        server = self.new_server()
        server.command("table", "create", "users")
        server.command("index", "create", "users", "email", "--on", "email", "--unique")
        server.start()

        def insert(partition):
            return Client(server).post("/users", entity(partition=partition, email="a@x")).status

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            self.assertEqual(sorted(pool.map(insert, "abcdefgh")), [201] + [409] * 7)


class Operations(SharedServerCase):
    def test_insert_replies_with_the_entity(self):
        reply = self.insert(entity(a=1))
        self.assertEqual(reply.headers["Location"], self.server.endpoint + self.at())
        self.assertEqual(reply.json, self.read())
        self.assertEqual(reply.headers["ETag"], self.client.get(self.at()).headers["ETag"])

    def test_insert_honours_prefer(self):
        reply = self.client.post(self.path, entity(), {"Prefer": "return-no-content"})
        self.expect(reply, 204)
        self.assertEqual(reply.headers["Preference-Applied"], "return-no-content")
        self.assertEqual(reply.headers["Location"], self.server.endpoint + self.at())
        self.assertEqual(reply.headers["DataServiceId"], reply.headers["Location"])
        self.assertEqual(reply.headers["ETag"], self.read()["odata.etag"])
        reply = self.client.post(self.path, entity("s"), {"Prefer": "return-content"})
        self.assertEqual(self.expect(reply, 201).headers["Preference-Applied"], "return-content")

    def test_a_second_insert_conflicts(self):
        self.insert(entity(a=1))
        self.expect(self.client.post(self.path, entity(a=2)), 409, "EntityAlreadyExists")
        self.assertEqual(own(self.read()), {"a": 1})

    def test_replace_drops_other_properties_and_merge_keeps_them(self):
        for method, expected in (("PUT", {"b": 3}), ("MERGE", {"a": 1, "b": 3}),
                                 ("PATCH", {"a": 1, "b": 3})):
            for condition in ("etag", "*", "none"):
                with self.subTest(method=method, condition=condition):
                    row = f"{method}{condition}"
                    before = self.insert(entity(row, a=1, b="two")).headers["ETag"]
                    headers = {"If-Match": {"etag": before, "*": "*", "none": None}[condition]}
                    reply = self.client.request(method, self.at(row), entity(row, b=3), headers)
                    self.expect(reply, 204)
                    self.assertEqual(own(self.read(row)), expected)
                    self.assertEqual(reply.headers["ETag"], self.read(row)["odata.etag"])
                    self.assertNotEqual(reply.headers["ETag"], before)

    def test_an_upsert_creates(self):
        for method in ("PUT", "MERGE", "PATCH"):
            reply = self.client.request(method, self.at(method), entity(method, a=1))
            self.assertEqual(self.expect(reply, 204).headers["ETag"],
                             self.read(method)["odata.etag"])

    def test_a_condition_needs_the_entity(self):
        for etag in ("*", self.insert(entity("other")).headers["ETag"]):
            for method in ("PUT", "MERGE", "PATCH", "DELETE"):
                body = None if method == "DELETE" else entity()
                reply = self.client.request(method, self.at(), body, {"If-Match": etag})
                self.expect(reply, 404, "ResourceNotFound")
        self.expect(self.client.get(self.at()), 404, "ResourceNotFound")

    def test_a_stale_or_malformed_etag_changes_nothing(self):
        stale = self.insert(entity()).headers["ETag"]
        self.client.request("PUT", self.at(), entity(a=1))
        before = self.read()
        for method in ("PUT", "MERGE", "PATCH", "DELETE"):
            body = None if method == "DELETE" else entity(a=2)
            reply = self.client.request(method, self.at(), body, {"If-Match": stale})
            self.expect(reply, 412, "UpdateConditionNotSatisfied")
            for etag in ("nonsense", "W/\"datetime'soon'\"",
                         "W/\"datetime'1601-01-01T00%3A00%3A00Z'\""):
                reply = self.client.request(method, self.at(), body, {"If-Match": etag})
                self.assertIn(reply.status, (400, 412), f"{method} {etag}")
        self.assertEqual(self.read(), before)

    def test_one_of_many_racing_writers_wins(self):
        headers = {"If-Match": self.insert(entity()).headers["ETag"]}
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            statuses = list(pool.map(
                lambda n: self.client.request("PUT", self.at(), entity(n=n), headers).status,
                range(8)))
        self.assertEqual(sorted(statuses), [204] + [412] * 7)
        self.assertEqual(self.read()["n"], statuses.index(204))

    def test_delete_needs_if_match(self):
        etag = self.insert(entity()).headers["ETag"]
        self.insert(entity("s"))
        self.expect(self.client.request("DELETE", self.at()), 400, "MissingRequiredHeader")
        self.expect(self.client.request("DELETE", self.at(), headers={"If-Match": etag}), 204)
        self.expect(self.client.request("DELETE", self.at("s"), headers=ANY), 204)
        self.assertEqual(self.keys(), [])

    def test_a_post_can_stand_for_a_merge(self):
        self.insert(entity(a=1))
        reply = self.client.post(self.at(), entity(b=2), {"X-HTTP-Method": "MERGE", **ANY})
        self.expect(reply, 204)
        self.assertEqual(own(self.read()), {"a": 1, "b": 2})

    def test_misuse_of_x_http_method(self):
        reply = self.client.request("PUT", self.at(), entity(), {"X-HTTP-Method": "MERGE"})
        self.expect(reply, 400, "XMethodNotUsingPost")
        reply = self.client.post(self.at(), entity(), {"X-HTTP-Method": "DANCE"})
        self.expect(reply, 400, "XMethodIncorrectValue")
        twice = {"X-HTTP-Method": "MERGE", "x-http-method": "MERGE"}
        self.expect(self.client.post(self.at(), entity(), twice), 400, "XMethodIncorrectCount")
        self.assertEqual(self.keys(), [])

    def test_keys_in_the_body_never_redirect_a_write(self):
        for body in (entity("other", "elsewhere"), {"a": 1}):
            self.expect(self.client.request("PUT", self.at(), body), 204)
        self.assertEqual(self.keys(), [("p", "r")])

    def test_the_server_sets_a_rising_timestamp_that_is_the_etag(self):
        stamps = []
        for _ in range(40):
            body = entity(**typed("Timestamp", "DateTime", "2001-01-01T00:00:00Z"))
            etag = self.client.request("PUT", self.at(), body).headers["ETag"]
            stamp = self.read()["Timestamp"]
            self.assertRegex(stamp, r"^20[2-9]\d-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{0,6}[1-9])?Z$")
            self.assertEqual(etag, f"W/\"datetime'{stamp.replace(':', '%3A')}'\"")
            stamps.append(stamp.rstrip("Z"))
        self.assertEqual(stamps, sorted(set(stamps)))

    def test_null_counts_as_not_sent(self):
        self.insert(entity(a=1, b=None, **typed("c", "Int64", None)))
        self.expect(self.client.request("MERGE", self.at(), entity(a=None)), 204)
        self.assertEqual(own(self.read()), {"a": 1})

    def test_a_reply_can_be_sent_back_as_it_came(self):
        self.insert(entity(a=1, **typed("b", "Int64", "2")))
        copy = self.client.get(self.at(), {"$format": "application/json;odata=fullmetadata"}).json
        self.insert({**copy, "RowKey": "s"})
        self.assertEqual(own(self.read("s")), own(self.read()))


class Keys(SharedServerCase):
    def test_awkward_keys_round_trip(self):
        for key in ("", " ", "it's", "''", "100%", "%27", "%2F", "a b+c", "a&b=c", '"', "é漢😀",
                    "',RowKey='x')", "(,)", "~\u00a0", "..", "Key", "key"):
            with self.subTest(key):
                location = self.insert(entity(key, key)).headers["Location"]
                found = self.read(key, key)
                self.assertEqual((found["PartitionKey"], found["RowKey"]), (key, key))
                reply = self.client.get(location.removeprefix(self.server.endpoint))
                self.assertEqual(self.expect(reply, 200).json, found)

    def test_spellings_of_an_address(self):
        self.insert(entity("it's"))
        for keys in ("(PartitionKey=%27p%27,RowKey=%27it%27%27s%27)",
                     "(PartitionKey='p',RowKey='it%27%27s')",
                     "(PartitionKey='p',%20RowKey='it''s')",
                     "%28PartitionKey%3D'p'%2CRowKey%3D'it''s'%29"):
            with self.subTest(keys):
                self.expect(self.client.get(self.path + keys), 200)

    def test_a_plus_in_a_path_is_no_space(self):
        self.insert(entity("a+b"))
        self.expect(self.client.get(self.path + "(PartitionKey='p',RowKey='a+b')"), 200)

    def test_malformed_addresses(self):
        for keys in ("(PartitionKey='p')", "(PartitionKey='p',RowKey='r'", "(PartitionKey=p,",
                     "(PartitionKey='p',RowKey='it's')", "(PartitionKey='p',RowKey='r')x",
                     "(PartitionKey='p',RowKey='%zz')"):
            with self.subTest(keys):
                self.expect(self.client.get(self.path + keys), 400)

    def test_banned_characters(self):
        for character in "/\\#?\x00\t\x1f\x7f\x80\x9f":
            key = f"a{character}b"
            with self.subTest(key=key):
                for body in (entity(key), entity("r", key)):
                    self.expect(self.client.post(self.path, body), 400, "OutOfRangeInput")
                self.expect(self.client.request("PUT", self.at(key), entity(key)), 400)
        self.assertEqual(self.keys(), [])

    def test_a_key_has_up_to_1024_units(self):
        for longest in ("k" * 1024, "漢" * 1024, "😀" * 512):
            self.insert(entity(longest, longest))
            self.read(longest, longest)
            for body in (entity(longest + "k"), entity("r", longest + "k")):
                self.expect(self.client.post(self.path, body), 400)
        self.expect(self.client.post(self.path, entity("k" * 2048)), 400, "PropertyValueTooLarge")

    def test_both_keys_are_needed_and_are_strings(self):
        for body in ({"RowKey": "r"}, {"PartitionKey": "p"}, entity(None), entity("r", None)):
            self.expect(self.client.post(self.path, body), 400, "PropertiesNeedValue")
        for body in (entity(1), entity("r", True)):
            self.expect(self.client.post(self.path, body), 400, "InvalidInput")


class Limits(SharedServerCase):
    def refuse(self, properties, *codes):
        self.expect(self.client.post(self.path, {**entity("no"), **properties}), 400, *codes)

    def test_up_to_252_properties(self):
        most = {f"p{n}": n for n in range(252)}
        self.insert(entity(ignored=None, Timestamp="2001-01-01T00:00:00Z", **most))
        self.refuse({**most, "more": 1}, "TooManyProperties")
        reply = self.client.request("MERGE", self.at(), entity(more=1))
        self.expect(reply, 400, "TooManyProperties")
        self.assertEqual(own(self.read()), most)

    def test_property_names(self):
        good = {name: 1 for name in ("n" * 255, "_a1", "Größe", "名前", "Birthday", "birthday")}
        self.assertEqual(own(self.insert(entity(**good)).json), good)
        self.refuse({"n" * 256: 1}, "PropertyNameTooLong")
        for name in ("a-b", "a b", "1a"):
            self.refuse({name: 1}, "PropertyNameInvalid")
        self.refuse({"": 1})

    def test_a_name_comes_once(self):
        for again in ('"a":1,"a":2', '"RowKey":"s"'):
            reply = self.client.post(self.path, '{"PartitionKey":"p","RowKey":"r",%s}' % again)
            self.expect(reply, 400, "DuplicatePropertiesSpecified")

    def test_a_string_has_up_to_32768_units(self):
        for row, longest in enumerate(("s" * 32768, "漢" * 32768, "😀" * 16384)):
            self.insert(entity(str(row), s=longest))
            self.assertEqual(self.read(str(row))["s"], longest)
            self.refuse({"s": longest + "s"}, "PropertyValueTooLarge")

    def test_a_binary_has_up_to_65536_bytes(self):
        def binary(size):
            return typed("b", "Binary", base64.b64encode(b"\xfe" * size).decode())

        self.insert(entity(**binary(65536)))
        self.assertEqual(own(self.read()), binary(65536))
        self.refuse(binary(65537), "PropertyValueTooLarge")

    def test_an_entity_has_up_to_a_mebibyte_however_long_its_json(self):
        # A kibibyte or so on either side, since Azure's exact sum is not known.
        full = {f"s{n}": "漢" * 32768 for n in range(15)}
        self.insert(json.dumps(entity(last="s" * 32000, **full)))
        self.refuse({"last": "s" * 32768, **full}, "EntityTooLarge")
        reply = self.client.request("MERGE", self.at(), entity(more="s" * 2000))
        self.expect(reply, 400, "EntityTooLarge")

    def test_json_may_not_nest(self):
        for value in ("[]", "[1]", "{}", '{"a":1}', "[" * 200_000, '{"a":' * 200_000):
            with self.subTest(value[:8]):
                body = '{"PartitionKey":"p","RowKey":"r","a":%s}' % value
                self.expect(self.client.post(self.path, body), 400)

    def test_malformed_json(self):
        start = b'{"PartitionKey":"p","RowKey":"r"'
        for body in (b"", b"null", b"[]", b"7", start, start + b",}", start + b"}{}",
                     start + b',"a":"\xff"}', start + b',"a":NaN}', start + b"}\0x"):
            with self.subTest(body=body):
                self.expect(self.client.post(self.path, body), 400)
        self.assertEqual(self.keys(), [])
