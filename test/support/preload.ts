import { afterAll, afterEach, setDefaultTimeout } from "bun:test";
import { removeBinary } from "./binary.ts";
import { cleanUp } from "./scratch.ts";

setDefaultTimeout(60_000);
afterEach(cleanUp);
afterAll(removeBinary);
