"""Entity group transactions."""

from harness import batches
from harness.case import SharedServerCase, entity, own
from harness.client import address

ANY = {"If-Match": "*"}
QUIET = {"Prefer": "return-no-content"}


class Batches(SharedServerCase):
    def part(self, method, row, headers=None, **properties):
        body = None if method in ("GET", "DELETE") else entity(row, **properties)
        return batches.part(method, self.server.endpoint + self.at(row), body, headers)

    def inserts(self, rows):
        return [self.insert_part(entity(str(row))) for row in rows]

    def post(self, text):
        return self.client.post("/$batch", text, batches.HEADERS)

    def commit(self, parts):
        return batches.replies(batches.send(self.client, parts))

    def expect_failure(self, parts, index, status, *codes):
        before = list(self.pages())
        (reply,) = self.commit(parts)
        self.expect(reply, status, *codes)
        self.assertRegex(reply.message, rf"^{index}:\D")
        self.assertEqual(list(self.pages()), before)

    def expect_refusal(self, reply, *codes):
        """A 400, for the request itself or in one of its parts."""
        if reply.status == 202:
            reply = batches.replies(reply)[-1]
        self.expect(reply, 400, *codes)

    def test_all_six_writes_together(self):
        self.insert_many([entity(row, old=1) for row in "bcdef"])
        replies = self.commit([
            self.insert_part(entity("a", new=2), headers=QUIET),
            self.part("PUT", "b", {"If-Match": self.read("b")["odata.etag"]}, new=2),
            self.part("MERGE", "c", ANY, new=2), self.part("PUT", "d", new=2),
            self.part("PATCH", "e", new=2), self.part("DELETE", "f", ANY),
            self.part("MERGE", "g", new=2)])
        self.assertEqual([reply.status for reply in replies], [204] * 7)
        replaced, merged = {"new": 2}, {"old": 1, "new": 2}
        self.assertEqual(
            {row: own(self.read(row)) for row in self.rows()},
            {"a": replaced, "b": replaced, "c": merged, "d": replaced, "e": merged, "g": replaced})
        for row, reply in zip("abcdefg", replies):
            if row != "f":
                self.assertEqual(reply.headers["ETag"], self.read(row)["odata.etag"])

    def test_the_form_of_the_reply(self):
        reply = batches.send(self.client, [self.insert_part(entity(), headers=QUIET)])
        self.assertRegex(reply.headers["Content-Type"], "^multipart/mixed; boundary=batchresponse_")
        self.assertNotRegex(reply.body, rb"[^\r]\n")
        for text in ("\r\n--changesetresponse_", "\r\nHTTP/1.1 204 No Content\r\n", "\r\nETag: W/",
                     "\r\nPreference-Applied: return-no-content\r\n",
                     "\r\nDataServiceVersion: 3.0;\r\n", "\r\n\r\n\r\n--changesetresponse_",
                     f"\r\nLocation: {self.server.endpoint}{self.at()}\r\n"):
            self.assertIn(text, reply.body.decode())

    def test_an_insert_returns_its_entity_at_the_level_asked(self):
        url = f"{self.server.endpoint}{self.path}?$format=application/json;odata=nometadata"
        first, second = self.commit([self.insert_part(entity("a", v=1)),
                                     batches.part("POST", url, entity("b"))])
        self.assertEqual(self.expect(first, 201).json, self.read("a"))
        self.assertEqual(list(second.json), ["PartitionKey", "RowKey", "Timestamp"])

    def test_content_id_is_echoed_only_from_the_inner_headers(self):
        replies = self.commit([self.insert_part(entity("a"), headers={"Content-ID": "7"}),
                               self.insert_part(entity("b"), mime=["Content-ID: 8"])])
        self.assertEqual([reply.headers["Content-ID"] for reply in replies], ["7", None])

    def test_a_post_can_stand_for_a_merge(self):
        self.insert(entity(a=1))
        self.expect(self.commit([self.part("POST", "r", {"X-HTTP-Method": "MERGE"}, b=2)])[0], 204)
        self.assertEqual(own(self.read()), {"a": 1, "b": 2})

    def test_lenient_framing(self):
        def text(rows, url):
            return batches.batch(batches.change_set(
                [batches.part("POST", url, entity(row)) for row in rows]))

        full, short = self.server.endpoint + self.path, self.client.prefix + self.path
        for body in (text("ab", full).replace("\r\n", "\n"), text("cd", short),
                     "\r\n" + text("ef", full).replace("\r\n--", "\r\n\r\n\r\n--"),
                     text("gh", full.replace(self.table, self.table.upper()))):
            replies = batches.replies(self.post(body))
            self.assertEqual([reply.status for reply in replies], [201, 201])
        quoted = {"Content-Type": 'multipart/mixed; boundary="batch_one"'}
        self.expect(self.client.post("/$batch", text("i", full), quoted), 202)
        self.assertEqual("".join(self.rows()), "abcdefghi")

    def test_a_boundary_inside_a_value_is_data(self):
        value = "--changeset_one-- --batch_one--"
        self.expect(self.commit([self.insert_part(entity(v=value))])[0], 201)
        self.assertEqual(self.read()["v"], value)

    def test_a_failure_names_its_operation_and_undoes_the_rest(self):
        stale = {"If-Match": self.insert(entity()).headers["ETag"]}
        self.client.request("PUT", self.at(), entity())
        for failing, status, code in (
                (self.insert_part(entity()), 409, "EntityAlreadyExists"),
                (self.part("PUT", "r", stale), 412, "UpdateConditionNotSatisfied"),
                (self.part("DELETE", "missing", ANY), 404, "ResourceNotFound"),
                (self.part("DELETE", "r"), 400, "MissingRequiredHeader"),
                (self.part("PUT", "x", **{"a-b": 1}), 400, "PropertyNameInvalid"),
                (self.insert_part(entity("a/b")), 400, "OutOfRangeInput"),
                (self.part("MERGE", "a"), 400, "InvalidDuplicateRow"),
                (self.insert_part(entity("x", "q")), 400,
                 "CommandsInBatchActOnDifferentPartitions")):
            with self.subTest(code):
                self.expect_failure([*self.inserts("ab"), failing, *self.inserts("c")],
                                    2, status, code)

    def test_one_table(self):
        other = self.server.endpoint + "/" + self.new_table()
        self.expect_failure([*self.inserts("a"), batches.part("POST", other, entity())], 1, 400)

    def test_a_missing_table(self):
        (reply,) = self.commit([batches.part("POST", self.server.endpoint + "/Missing", entity())])
        self.expect(reply, 404, "TableNotFound")

    def test_up_to_100_operations(self):
        self.expect_refusal(batches.send(self.client, self.inserts(range(101))), "InvalidInput")
        self.assertEqual(self.rows(), [])
        replies = self.commit(self.inserts(range(100)))
        self.assertEqual([reply.json["RowKey"] for reply in replies], list(map(str, range(100))))

    def test_up_to_4_mebibytes(self):
        text = batches.batch(batches.change_set(
            [self.part("PUT", str(n), a="a" * 20500, b="b" * 20500) for n in range(100)]))
        self.expect(self.post(text.ljust(4 * 2**20 + 1, "\n")), 413, "RequestBodyTooLarge")
        self.assertEqual(self.rows(), [])
        replies = batches.replies(self.post(text.ljust(4 * 2**20, "\n")))
        self.assertEqual([reply.status for reply in replies], [204] * 100)

    def test_a_second_change_set_is_refused(self):
        self.expect_refusal(self.post(batches.batch(
            batches.change_set(self.inserts("a")),
            batches.change_set(self.inserts("b"), "changeset_two"))))
        self.assertNotIn("b", self.rows())

    def test_one_get(self):
        self.insert(entity(a=1))
        (reply,) = batches.replies(self.post(batches.batch(self.part("GET", "r"))))
        self.assertEqual(self.expect(reply, 200).json, self.read())
        self.assertEqual(reply.headers["ETag"], self.read()["odata.etag"])
        (reply,) = batches.replies(self.post(batches.batch(self.part("GET", "missing"))))
        self.expect(reply, 404, "ResourceNotFound")

    def test_a_change_set_holds_only_writes_of_entities(self):
        base = self.server.endpoint
        for other in (self.part("GET", "r"),
                      batches.part("POST", base + "/Tables", {"TableName": "Inner"}),
                      batches.part("DELETE", f"{base}/Tables('{self.table}')", None, ANY),
                      batches.part("POST", base + "/$batch", {})):
            (reply,) = self.commit([*self.inserts("a"), other])
            self.assertIn(reply.status, (400, 405))
        self.assertEqual(self.rows(), [])

    def test_a_malformed_batch_writes_nothing(self):
        whole = batches.batch(batches.change_set(self.inserts("ab")))
        for text in ("", "nonsense", whole[:whole.rindex("--changeset_one\r\n")],
                     whole[:whole.rindex("}")],
                     whole.replace(" HTTP/1.1", "").replace("POST ", "")):
            with self.subTest(text[-30:]):
                self.expect_refusal(self.post(text))
        for kind in ("application/json", "multipart/mixed", "multipart/mixed; boundary="):
            self.expect(self.client.post("/$batch", whole, {"Content-Type": kind}), 400)
        self.assertEqual(self.rows(), [])

    def test_bad_authorization_fails_the_outer_request(self):
        expired = self.table_sas(se="2001-01-01")
        self.expect(batches.send(expired, self.inserts("a")), 403, "AuthenticationFailed")

    def test_a_sas_must_cover_every_operation(self):
        def status(client, parts):
            reply = batches.send(client, parts)
            return batches.replies(reply)[0].status if reply.status == 202 else reply.status

        elsewhere = self.server.endpoint + address(self.new_table(), "p", "r")
        self.insert(entity())
        for client, parts in (
                (self.table_sas(sp="a"), [*self.inserts("a"), self.part("DELETE", "r", ANY)]),
                (self.table_sas(sp="a"), [*self.inserts("a"), self.part("PUT", "b")]),
                (self.table_sas(epk="p", erk="b"), self.inserts("abc")),
                (self.table_sas(), [batches.part("PUT", elsewhere, entity())]),
                (self.account_sas(sp="r"), self.inserts("a")),
                (self.account_sas(srt="sc"), self.inserts("a"))):
            self.assertEqual(status(client, parts), 403, client.sas)
        self.assertEqual(self.rows(), ["r"])
        self.assertEqual(status(self.table_sas(sp="a", epk="p", erk="b"), self.inserts("ab")), 201)
        self.assertEqual(status(self.account_sas(srt="o", sp="a"), self.inserts("c")), 201)

    def test_a_sas_must_cover_a_get(self):
        self.insert(entity())
        for client, status in ((self.table_sas(sp="r"), 200), (self.table_sas(sp="aud"), 403),
                               (self.table_sas(spk="q"), 404)):
            reply = client.post("/$batch", batches.batch(self.part("GET", "r")), batches.HEADERS)
            self.expect(batches.replies(reply)[0] if reply.status == 202 else reply, status)
