// Runs the seeds that simulate.ts hands out.
import { runEpisode } from "./episode.ts";
import { keyedHash } from "./signers.ts";

self.onmessage = ({ data: seed }) => {
  try {
    postMessage({ counts: runEpisode(seed, keyedHash).counts });
  } catch (error) {
    postMessage({ failure: `${error.message}\n${error.cause?.stack}` });
  }
};
