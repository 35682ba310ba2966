// Drives `huddle acp` as an editor would, with the protocol's official client.
// Usage: node editor.mjs HUDDLE [FLAGS]. It cancels once the file `../cancel` is there.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { PROTOCOL_VERSION, client, ndJsonStream } from "@agentclientprotocol/sdk";

const [program, ...flags] = process.argv.slice(2);
const huddle = spawn(program, ["acp", ...flags], { stdio: ["pipe", "pipe", "inherit"] });
const answers = ["allow_once", "reject_once", "allow_once"];
const [asked, updates] = [[], []];
const ofKind = (kind) => updates.filter((update) => update.sessionUpdate === kind);
const said = () => ofKind("agent_message_chunk").map((chunk) => chunk.content.text).join("");

await client({ name: "editor" })
  .onNotification("session/update", ({ params }) => void updates.push(params.update))
  .onRequest("session/request_permission", ({ params }) => {
    const kind = answers[asked.push(params.toolCall) - 1];
    const { optionId } = params.options.find((option) => option.kind === kind);
    return { outcome: { outcome: "selected", optionId } };
  })
  .connectWith(ndJsonStream(Writable.toWeb(huddle.stdin), Readable.toWeb(huddle.stdout)), async (agent) => {
    await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION });
    const place = { cwd: process.cwd(), mcpServers: [] };
    const { sessionId, modes } = await agent.request("session/new", place);
    assert.deepEqual(modes.availableModes.map((mode) => mode.id), ["manual", "auto", "plan"]);
    await agent.request("session/set_mode", { sessionId, modeId: "manual" });
    const say = (text, ...attached) =>
      agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...attached] });

    const log = { type: "resource", resource: { uri: "file:///build.log", text: "error: it says one" } };
    const first = say("Count on to two.", log);
    while (!existsSync("../cancel")) await sleep(20);
    await agent.notify("session/cancel", { sessionId });
    assert.equal((await first).stopReason, "cancelled");

    assert.equal((await say("/resume")).stopReason, "end_turn");
    assert.deepEqual(asked.map((call) => call.title), ["Build this plan?", 'Land task-1 "say two" on main']);
    assert.deepEqual(asked[1].content.map((diff) => [diff.oldText, diff.newText]), [["one\n", "two\n"]]);
    assert.equal(readFileSync("a.rs", "utf8"), "one\n");

    assert.ok((await say("/resume")).usage.outputTokens > 0);
    assert.match(said(), /you said no[^]*run-1 met its goal/);
    assert.equal(ofKind("plan").at(-1).entries[0].status, "completed");
    assert.ok(ofKind("usage_update").at(-1).cost.amount > 0);

    updates.length = 0;
    await agent.request("session/load", { sessionId, ...place });
    assert.equal(ofKind("user_message_chunk")[0].content.text, "Count on to two.");
    assert.equal(ofKind("tool_call")[0].content[0].newText, "two\n");
  });
huddle.stdin.end();
