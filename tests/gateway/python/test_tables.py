"""Creating, finding, listing and deleting tables."""

from harness.case import SharedServerCase, entity
from harness.client import accept, address


class Tables(SharedServerCase):
    def create(self, name, headers=None):
        return self.client.post("/Tables", {"TableName": name}, headers)

    def names(self, query):
        return [[table["TableName"] for table in page]
                for page in self.pages(query, path="/Tables")]

    def test_create_replies_with_the_name_and_the_location(self):
        reply = self.expect(self.create("Made"), 201)
        self.assertEqual(reply.headers["Location"], f"{self.server.endpoint}/Tables('Made')")
        self.assertEqual(reply.json, {
            "odata.metadata": f"{self.server.endpoint}/$metadata#Tables/@Element",
            "TableName": "Made"})

    def test_create_honours_prefer(self):
        reply = self.expect(self.create("Quiet", {"Prefer": "return-no-content"}), 204)
        self.assertEqual(reply.headers["Preference-Applied"], "return-no-content")
        self.assertEqual(reply.headers["Location"], f"{self.server.endpoint}/Tables('Quiet')")
        self.assertEqual(reply.headers["DataServiceId"], reply.headers["Location"])
        reply = self.expect(self.create("Loud", {"Prefer": "return-content"}), 201)
        self.assertEqual(reply.headers["Preference-Applied"], "return-content")

    def test_a_name_has_3_to_63_characters(self):
        for length in (3, 63):
            self.expect(self.create("n" * length), 201)
        for length in (2, 64):
            reply = self.expect(self.create("n" * length), 400, "OutOfRangeInput")
            self.assertIn("name length is not within the permissible limits", reply.message)

    def test_a_name_is_a_letter_and_then_letters_and_digits(self):
        for name in ("1abc", "a-bc", "a_bc", "a bc", "abcé", "../abc"):
            with self.subTest(name):
                reply = self.expect(self.create(name), 400, "InvalidResourceName")
                self.assertIn("specifed resource name contains invalid characters", reply.message)

    def test_the_name_tables_is_reserved(self):
        for name in ("tables", "Tables"):
            self.expect(self.create(name), 400, "InvalidInput")

    def test_create_needs_a_name(self):
        for body in ("", "{", "[]", "{}", '{"TableName":7}', '{"TableName":null}'):
            with self.subTest(body):
                self.expect(self.client.post("/Tables", body), 400)

    def test_names_match_in_any_case_and_keep_their_own(self):
        self.new_table("MixedCase")
        self.expect(self.create("MIXEDCASE"), 409, "TableAlreadyExists")
        self.expect(self.client.post("/mixedcase", entity()), 201)
        self.expect(self.client.get(address("MIXEDcase", "p", "r")), 200)
        self.assertIn("MixedCase", sum(self.names({}), []))
        self.expect(self.client.request("DELETE", "/Tables('mixedCASE')"), 204)

    def test_get_returns_one_table(self):
        for path in (f"/Tables('{self.table}')", f"/Tables(%27{self.table}%27)"):
            reply = self.expect(self.client.get(path, headers=accept("no")), 200)
            self.assertEqual(reply.json, {"TableName": self.table})

    def test_a_missing_table_is_resource_not_found(self):
        for method in ("GET", "DELETE"):
            reply = self.client.request(method, "/Tables('Missing')")
            self.expect(reply, 404, "ResourceNotFound")
            self.assertIn("The specified resource does not exist.", reply.message)

    def test_entity_operations_on_a_missing_table_are_table_not_found(self):
        one = address("Missing", "p", "r")
        for method, path, body in (("POST", "/Missing", entity()), ("GET", "/Missing()", None),
                                   ("GET", one, None), ("PUT", one, entity()),
                                   ("MERGE", one, entity()), ("DELETE", one, None)):
            with self.subTest(method=method, path=path):
                reply = self.client.request(method, path, body, {"If-Match": "*"})
                self.expect(reply, 404, "TableNotFound")

    def test_a_deleted_table_takes_its_entities_with_it(self):
        self.insert(entity())
        self.expect(self.client.request("DELETE", f"/Tables('{self.table}')"), 204)
        self.expect(self.client.get(self.at()), 404, "TableNotFound")
        self.assertNotIn(self.table, sum(self.names({}), []))
        # Azure holds the name back for a while. Here it is free at once.
        self.new_table(self.table)
        self.assertEqual(self.keys(), [])

    def test_lists_are_sorted_filtered_and_paged(self):
        for name in ("listc", "lista", "liste", "listb", "listd"):
            self.new_table(name)
        query = {"$filter": "TableName ge 'list' and TableName lt 'lisu'", "$top": 2}
        self.assertEqual([page for page in self.names(query) if page],
                         [["lista", "listb"], ["listc", "listd"], ["liste"]])
        self.assertEqual(self.names({"$filter": "TableName eq 'listd'"}), [["listd"]])
        self.assertEqual(self.names({"$filter": "TableName eq 'none'"}), [[]])

    def test_lists_refuse_bad_options(self):
        self.expect(self.client.get("/Tables", {"$top": 1000}), 200)
        self.expect(self.client.get("/Tables", {"$top": 1001}), 400)
        self.expect(self.client.get("/Tables", {"$filter": "TableName eq"}), 400, "InvalidInput")

    def test_lists_at_each_metadata_level(self):
        def listed(level):
            query = {"$filter": f"TableName eq '{self.table}'"}
            return self.client.get("/Tables", query, headers=accept(level)).json

        base, link = self.server.endpoint, f"Tables('{self.table}')"
        plain = {"TableName": self.table}
        metadata = {"odata.metadata": f"{base}/$metadata#Tables"}
        self.assertEqual(listed("no"), {"value": [plain]})
        self.assertEqual(listed("minimal"), {**metadata, "value": [plain]})
        self.assertEqual(listed("full"), {**metadata, "value": [{
            "odata.type": f"{self.server.account}.Tables", "odata.id": f"{base}/{link}",
            "odata.editLink": link, **plain}]})
