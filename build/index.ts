// `bun run build [OUTFILE]`. It is not a script in package.json, since npm installs a git URL that has one named
// `build` as a link to a clone that it then deletes.
import { join } from "node:path";
import { compile, ROOT } from "./compile.ts";

const outfile = process.argv[2] ?? join(ROOT, "dist", "ntfy-bus");
compile("src/main.ts", outfile);
console.log(`built ${outfile}`);
