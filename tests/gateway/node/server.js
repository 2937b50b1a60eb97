// Runs `tablecast serve` on a store of its own. TABLECAST names the program.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const program =
  process.env.TABLECAST ?? fileURLToPath(new URL("../../../build/bin/tablecast", import.meta.url));

/** Without an account and its key, it is the development account. */
export async function startServer({ account, key } = {}) {
  const directory = await mkdtemp(join(tmpdir(), "tablecast-gateway-"));
  const options = ["--store", join(directory, "store"), "serve", "--http", "127.0.0.1:0"];
  if (account) {
    await writeFile(join(directory, "keys"), `${key}\n`);
    options.push("--account", account, "--key-file", join(directory, "keys"));
  }
  const child = spawn(program, options, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  process.once("exit", () => child.kill("SIGKILL"));

  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  assert.equal(typeof line, "string", "the server did not start");
  return {
    connectionString: line,
    endpoint: line.match(/TableEndpoint=([^;]+);/)[1],
    async stop() {
      child.kill("SIGTERM");
      const [status] = await exited;
      await rm(directory, { recursive: true });
      assert.equal(status, 0);
    },
  };
}
