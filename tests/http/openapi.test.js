// The OpenAPI document is valid.

import assert from "node:assert/strict";
import { test } from "node:test";
import { compileErrors, validate } from "@readme/openapi-parser";
import { serve } from "./server.js";

const server = await serve();

test("a validator accepts the document, with no warning", async () => {
  const document = await (await fetch(`${server}/openapi.json`)).json();
  assert.ok(document.paths["/delayq.v1.DelayQueue/Schedule"].post);
  const result = await validate(document, { resolve: { external: false } });
  assert.ok(result.valid && result.warnings.length === 0, compileErrors(result));
});
