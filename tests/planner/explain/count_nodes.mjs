// Reads a JSON list of plans, as text or JSON, and prints the node types that PEV2 finds in each.
// Run it in a directory where `npm install pev2@1.21.0` has been done.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

// The package exports only its Vue component, so import a copy that also exports the parser.
const source = fs.readFileSync("node_modules/pev2/dist/pev2.es.js", "utf8");
const copy = path.resolve("node_modules/pev2/dist/with-parser.mjs");
fs.writeFileSync(copy, `${source}\nexport { ${/(\w+)\.fromSource\(/.exec(source)[1]} as parser };`);
const { parser } = await import(pathToFileURL(copy));

const types = (node) => [node["Node Type"], ...(node.Plans ?? []).flatMap(types)];
const plans = JSON.parse(fs.readFileSync(0, "utf8"));
console.log(JSON.stringify(plans.map((plan) => types(parser.fromSource(plan).Plan))));
