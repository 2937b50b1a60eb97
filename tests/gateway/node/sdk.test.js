// Microsoft's JavaScript SDK, which signs with SharedKeyLite.
import assert from "node:assert/strict";
import { setDefaultResultOrder } from "node:dns";
import { after, before, describe, it } from "node:test";

import {
  AzureNamedKeyCredential,
  AzureSASCredential,
  TableClient,
  TableServiceClient,
  TableTransaction,
  generateAccountSas,
  generateTableSas,
  odata,
} from "@azure/data-tables";

import { startServer } from "./server.js";

// A retry would hide a fault, and a proxy would take requests elsewhere.
const options = () => ({ allowInsecureConnection: true, retryOptions: { maxRetries: 0 } });
for (const name of Object.keys(process.env)) {
  if (/_proxy$/i.test(name)) delete process.env[name];
}
// The server listens on IPv4 only.
setDefaultResultOrder("ipv4first");

const entity = (rowKey, properties = {}) => ({ partitionKey: "p", rowKey, ...properties });
const keyOf = (byte) => Buffer.alloc(64, byte).toString("base64");
const inAnHour = () => new Date(Date.now() + 3_600_000);

function own(found) {
  const system = ["odata.metadata", "etag", "partitionKey", "rowKey", "timestamp"];
  return Object.fromEntries(Object.entries(found).filter(([name]) => !system.includes(name)));
}

async function collect(items, pick = (item) => item.rowKey) {
  const all = [];
  for await (const item of items) all.push(pick(item));
  return all;
}

const accounts = {
  "the development account": {},
  "an account of its own": { account: "testaccount", key: keyOf(7) },
};

for (const [title, settings] of Object.entries(accounts)) {
  describe(title, { timeout: 60_000 }, () => {
    let server, credential, service;
    let tables = 0;

    const clientWith = (signer, name) => new TableClient(server.endpoint, name, signer, options());

    async function newTable() {
      const table = clientWith(credential, `Table${tables++}`);
      await table.createTable();
      return table;
    }

    before(async () => {
      server = await startServer(settings);
      credential = new AzureNamedKeyCredential(
        settings.account ?? "devstoreaccount1",
        settings.key ?? server.connectionString.match(/AccountKey=([^;]+)/)[1],
      );
      service = new TableServiceClient(server.endpoint, credential, options());
    });

    after(() => server?.stop());

    it("connects with the printed connection string", async () => {
      const text = server.connectionString + (settings.key ? `AccountKey=${settings.key}` : "");
      const table = TableClient.fromConnectionString(text, "Printed", options());
      await table.createTable();
      assert.deepEqual(await collect(table.listEntities()), []);
    });

    it("creates, lists and deletes tables", async () => {
      for (const name of ["sdkb", "sdka", "sdkc", "sdka"]) await service.createTable(name);
      await service.deleteTable("sdkb");
      await service.deleteTable("sdkb");
      const queryOptions = { filter: "TableName ge 'sdk' and TableName lt 'sdl'" };
      const pages = service.listTables({ queryOptions }).byPage({ maxPageSize: 1 });
      const names = await collect(pages, (page) => page.map((table) => table.name));
      assert.deepEqual(names.flat(), ["sdka", "sdkc"]);
    });

    it("round-trips every type", async () => {
      const table = await newTable();
      const values = {
        text: "it's é😀",
        small: -(2 ** 31),
        part: 0.1,
        flag: false,
        large: 2n ** 63n - 1n,
        moment: new Date("2020-01-02T03:04:05.678Z"),
        data: Buffer.from([0, 255]),
        id: { type: "Guid", value: "0f8fad5b-d9cb-469f-a165-70867728950e" },
      };
      await table.createEntity(entity("r", values));
      assert.deepEqual(own(await table.getEntity("p", "r")), values);

      const filter = odata`text eq ${values.text} and moment eq ${values.moment} and part lt ${1}`;
      assert.deepEqual(await collect(table.listEntities({ queryOptions: { filter } })), ["r"]);
    });

    it("keeps what JavaScript's own types cannot hold", async () => {
      const table = await newTable();
      const values = {
        tick: { type: "DateTime", value: "2020-01-02T03:04:05.0000001Z" },
        large: { type: "Int64", value: "9007199254740993" },
        far: { type: "Double", value: "Infinity" },
      };
      await table.createEntity(entity("r", values));
      const found = await table.getEntity("p", "r", { disableTypeConversion: true });
      assert.deepEqual(own(found), values);
    });

    it("updates under conditions", async () => {
      const table = await newTable();
      const { etag } = await table.createEntity(entity("r", { a: 1 }));
      await assert.rejects(table.createEntity(entity("r")), { statusCode: 409 });
      await table.updateEntity(entity("r", { b: 2 }), "Merge", { etag });
      await table.upsertEntity(entity("r", { c: 3 }), "Merge");
      assert.deepEqual(own(await table.getEntity("p", "r")), { a: 1, b: 2, c: 3 });
      const stale = { statusCode: 412 };
      await assert.rejects(table.updateEntity(entity("r"), "Replace", { etag }), stale);
      await assert.rejects(table.deleteEntity("p", "r", { etag }), stale);

      const latest = await table.upsertEntity(entity("r", { d: 4 }), "Replace");
      const found = await table.getEntity("p", "r");
      assert.deepEqual([own(found), found.etag], [{ d: 4 }, latest.etag]);
      await table.updateEntity(found, "Replace", { etag: found.etag });
      await table.deleteEntity("p", "r");
      await assert.rejects(table.getEntity("p", "r"), { statusCode: 404 });
    });

    it("merges with POST when it takes localhost for Cosmos DB", async () => {
      const { tableName } = await newTable();
      const endpoint = server.endpoint.replace("127.0.0.1", "localhost");
      const table = new TableClient(endpoint, tableName, credential, options());
      let method;
      const onResponse = (response) => (method = response.request.method);
      await table.createEntity(entity("r", { a: 1 }));
      await table.updateEntity(entity("r", { b: 2 }), "Merge", { onResponse });
      assert.equal(method, "POST");
      await table.submitTransaction([["update", entity("r", { c: 3 }), "Merge"]]);
      assert.deepEqual(own(await table.getEntity("p", "r")), { a: 1, b: 2, c: 3 });
    });

    it("addresses and pages through awkward keys", async () => {
      const table = await newTable();
      const texts = ["", "a b+c", "it's", "é漢😀"];
      const keys = texts.flatMap((partition) => texts.map((row) => [partition, row]));
      for (const [partitionKey, rowKey] of keys) {
        await table.createEntity({ partitionKey, rowKey });
        assert.equal((await table.getEntity(partitionKey, rowKey)).rowKey, rowKey);
      }
      const pages = await collect(table.listEntities().byPage({ maxPageSize: 1 }), (page) => page);
      assert.deepEqual(pages.flat().map((found) => [found.partitionKey, found.rowKey]), keys);
    });

    it("selects", async () => {
      const table = await newTable();
      const { etag } = await table.createEntity(entity("r", { a: 1, b: 2 }));
      const found = table.listEntities({ queryOptions: { select: ["a", "absent"] } });
      assert.deepEqual(await collect(found, (each) => each), [{ etag, a: 1, absent: null }]);
    });

    it("commits a transaction", async () => {
      const table = await newTable();
      for (const row of "bcd") await table.createEntity(entity(row, { old: 1 }));
      const transaction = new TableTransaction();
      transaction.createEntity(entity("a", { v: "é😀" }));
      transaction.updateEntity(entity("b", { v: 1 }), "Replace");
      transaction.updateEntity(entity("c", { v: 1 }), "Merge");
      transaction.deleteEntity("p", "d");
      transaction.upsertEntity(entity("e", { v: 1 }), "Merge");
      const result = await table.submitTransaction(transaction.actions);

      assert.deepEqual(result.subResponses.map((part) => part.status), Array(5).fill(204));
      assert.equal(result.getResponseForEntity("a").etag, (await table.getEntity("p", "a")).etag);
      assert.deepEqual(await collect(table.listEntities(), own), [
        { v: "é😀" },
        { v: 1 },
        { old: 1, v: 1 },
        { v: 1 },
      ]);
    });

    it("reports the operation that failed a transaction", async () => {
      const table = await newTable();
      await table.createEntity(entity("b"));
      await assert.rejects(
        table.submitTransaction([..."ab"].map((row) => ["create", entity(row)])),
        { statusCode: 409, code: "EntityAlreadyExists", message: /^1:/ },
      );
      assert.deepEqual(await collect(table.listEntities()), ["b"]);
    });

    it("refuses a wrong key", async () => {
      const wrong = new AzureNamedKeyCredential(credential.name, keyOf(0));
      await assert.rejects(clientWith(wrong, "Never").createTable(), { statusCode: 403 });
    });

    it("honours a table SAS", async () => {
      const table = await newTable();
      await table.createEntity(entity("z"));
      const token = generateTableSas(table.tableName, credential, {
        permissions: { query: true, add: true },
        expiresOn: inAnHour(),
        ipRange: { start: "127.0.0.1" },
        protocol: "https,http",
        startPartitionKey: "p",
        startRowKey: "a",
        endPartitionKey: "p",
        endRowKey: "m",
      });
      const guest = clientWith(new AzureSASCredential(token), table.tableName);
      await guest.submitTransaction([["create", entity("a")]]);
      assert.deepEqual(await collect(guest.listEntities()), ["a"]);
      await assert.rejects(guest.createEntity(entity("n")), { statusCode: 403 });
      await assert.rejects(guest.deleteEntity("p", "a"), { statusCode: 403 });
    });

    it("honours an account SAS", async () => {
      const token = generateAccountSas(credential, {
        permissions: { list: true, write: true },
        expiresOn: inAnHour(),
      });
      const signer = new AzureSASCredential(token);
      const guest = new TableServiceClient(server.endpoint, signer, options());
      await guest.createTable("ByGuest");
      assert.ok((await collect(guest.listTables(), (table) => table.name)).includes("ByGuest"));
      await assert.rejects(guest.deleteTable("ByGuest"), { statusCode: 403 });
    });

    it("stores access policies", async () => {
      const table = await newTable();
      const accessPolicy = {
        start: new Date("2020-01-01T00:00:00Z"),
        expiry: new Date("2999-01-01T00:00:00Z"),
        permission: "r",
      };
      await table.setAccessPolicy([{ id: "read", accessPolicy }]);
      assert.deepEqual(await table.getAccessPolicy(), [{ id: "read", accessPolicy }]);
      await table.setAccessPolicy([]);
      assert.deepEqual(await table.getAccessPolicy(), []);
    });

    it("stores service properties", async () => {
      const rule = {
        allowedOrigins: "http://app.example",
        allowedMethods: "GET,PUT",
        allowedHeaders: "x-ms-*",
        exposedHeaders: "*",
        maxAgeInSeconds: 60,
      };
      await service.setProperties({ cors: [rule] });
      assert.deepEqual((await service.getProperties()).cors, [rule]);
    });
  });
}
