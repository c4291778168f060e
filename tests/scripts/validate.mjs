// For each path on standard input, one line of JSON: the validator's errors.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import validator from "gltf-validator";

for await (const line of createInterface({ input: process.stdin })) {
  const report = await validator.validateBytes(new Uint8Array(readFileSync(JSON.parse(line))), { maxIssues: 0 });
  console.log(JSON.stringify(report.issues.messages.filter((message) => message.severity === 0).slice(0, 5)));
}
