import { expect, test } from "bun:test";
import { emptyHome, host } from "../support/host.ts";
import { launch } from "../support/process.ts";

const URL = "http://127.0.0.1:9/agent-bus";
const x = (length) => "x".repeat(length);

async function guard(agent, command, tool_name = "Bash") {
  const result = await agent.pipe(JSON.stringify({ tool_name, tool_input: { command } }), "hook", "body-guard");
  expect(result.code).toBe(0);
  return result;
}

test("each way to post too much, or to fall into a trap, is found", async () => {
  const bob = await host("Bob");
  const cases = [
    [`curl -d '${x(4001)}' ${URL}`, "WARN — body=4001 bytes"],
    [`curl --data-raw "${"é".repeat(2001)}" ${URL}`, "WARN — body=4002 bytes"],
    [`curl -d ${x(2000)} --data-binary ${x(2000)} ${URL}`, "body=4001 bytes"],
    [`curl --data-raw=${x(4001)} --url=${URL}`, "body=4001 bytes"],
    [`/usr/bin/curl -sSd'${x(4001)}' ${URL}?priority=4`, "body=4001 bytes"],
    [`for n in 1 2; do echo $(sudo curl -d ${x(4001)} ${URL}) | cat; done`, "body=4001 bytes"],
    [`bash -lc "curl -d ${x(4001)} ${URL}"`, "body=4001 bytes"],
    [`curl --header 'title: ${x(81)}' -d hi ${URL}`, "WARN — title=81 chars"],
    [`curl -H"X-Title: ${x(81)}" -d ${x(4001)} ${URL}`, /WARN — body=4001 bytes.*; title=81 chars/],
    [`curl -d @notes.md ${URL}`, /WARN — -d @file strips.*\n.*INFO — the body cannot be measured/],
    [`curl --data-binary "@bob please look" ${URL}`, "WARN — a leading @"],
    [`curl --data-binary @- ${URL} <<EOF\nhi\nEOF`, /^\[bus-body-guard\] INFO — the body cannot/],
    [`curl -d "$BODY" ${URL}`, /^\[bus-body-guard\] INFO.*leading @/],
    ['curl -H "Title: $ME→$YOU: s" --data-raw "$BODY" "$ENDPOINT/$TOPIC"', /INFO — the body.*; the title/],
  ];
  for (const [command, finding] of cases) {
    const { stderr, json } = await guard(bob, command);
    expect(stderr).toMatch(finding);
    const additionalContext = expect.stringContaining(`${stderr}\`ntfy-bus send`);
    expect(json).toEqual([{ hookSpecificOutput: { hookEventName: "PreToolUse", additionalContext } }]);
  }
});

test("the size of --data-urlencode is the size that curl sends", async () => {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => new Response(`${(await request.bytes()).length}`),
  });
  const command = `curl -s --data-urlencode 'm=${"é/_~".repeat(400)}' --data-urlencode '=a&b' ${server.url}agent-bus`;
  const { stdout } = await launch(["sh", "-c", command], { env: { PATH: "/usr/bin:/bin" } }).exit();
  expect((await guard(await host("Bob"), command)).stderr).toContain(`body=${stdout} bytes`);
  await server.stop(true);
});

test("anything else passes in silence", async () => {
  const bob = await host("Bob");
  const quiet = [
    `curl -H 'Title: ${x(80)}' -d ${x(4000)} ${URL}`,
    `curl --data-raw '@bob it costs $5' ${URL}`,
    `curl -d ${x(4001)} ${URL}-other`,
    `curl -d "$BODY" "$API/items"`,
    `curl -sG -d ${x(4001)} ${URL}/json`,
    `echo curl -d ${x(4001)} ${URL}`,
    "curl 'unclosed $(",
  ];
  const results = [
    ...(await Promise.all(quiet.map((command) => guard(bob, command)))),
    await guard(bob, `curl -d ${x(4001)} ${URL}`, "Read"),
    await guard(emptyHome(), `curl -d ${x(4001)} ${URL}`),
    await bob.pipe("not json", "hook", "body-guard"),
  ];
  expect(results.map(({ code, stdout, stderr }) => [code, stdout + stderr])).toEqual(results.map(() => [0, ""]));
});
