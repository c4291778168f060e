// Reads a job from standard input, and prints MikkTSpace's tangents or meshoptimizer's simplified indices.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { MeshoptSimplifier } from "meshoptimizer";

const job = JSON.parse(readFileSync(0, "utf8"));
const floats = (values) => new Float32Array(values);
let result;
if (job.uvs) {
  const { generateTangents } = createRequire(import.meta.url)("mikktspace");
  result = generateTangents(floats(job.positions), floats(job.normals), floats(job.uvs));
} else {
  await MeshoptSimplifier.ready;
  [result] = MeshoptSimplifier.simplify(new Uint32Array(job.triangles), floats(job.positions), 3, job.count * 3, 1);
}
console.log(JSON.stringify(Array.from(result)));
