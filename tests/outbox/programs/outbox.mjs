// Uses the outbox through "pg", "mysql2" or "mysql2/promise". ../test_helpers.py says what it does.
import assert from "node:assert/strict";
import { Outbox } from "../../../clients/typescript/dist/index.js";

const [name, url] = process.argv.slice(2);
const driver = await import(name);
const pool = name === "pg" ? new driver.Pool({ connectionString: url }) : driver.createPool(url);
assert.throws(() => new Outbox(pool), /not a pool/);
const connection = await (name === "pg" ? pool.connect() : driver.createConnection(url));
const sql = connection.promise?.() ?? connection;
const outbox = new Outbox(connection);

await sql.query("BEGIN");
await outbox.schedule("q", {
  at: new Date("2099-01-01T00:00:00.5Z"),
  id: "full",
  data: Buffer.from([0, 255]),
  headers: { h: "'\"\\\n%s?é🙂" },
  onConflict: "replace",
  retry: { delays: [1_050] },
  group: "g",
  priority: -1,
  tags: ["a", "b"],
  window: { timeZone: "UTC", open: "00:00-24:00" },
});
for (const id of ["cancelled", "tagged", "moved", "held", "resumed"]) {
  await outbox.schedule("q", { delay: 3_600_000, id, tags: [id], json: [1] });
}
await outbox.cancel("q", "cancelled");
await outbox.cancelByTag("q*", "tagged");
await outbox.reschedule("q", "moved", { delay: 0 });
await outbox.hold("q", "held");
await outbox.hold("q", "resumed");
await outbox.resume("q", "resumed");
await outbox.schedule("edited", { when: "1h", id: "e", text: "old", headers: { h: "v" } });
await outbox.update("edited", "e", { text: "new" });
for (const text of ["1", "2"]) await outbox.schedule("digested", { when: "1h", text, digest: { key: "k", maxItems: 2 } });
await sql.query("COMMIT");

await sql.query("BEGIN");
await outbox.schedule("q", { when: "1h", id: "rolled back" });
await assert.rejects(outbox.schedule("q", { when: "1h", priority: 3 }), RangeError);
await sql.query("ROLLBACK");
process.exit();
