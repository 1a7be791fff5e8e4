// Drives a server with one of the official MCP clients, and prints what came back as JSON.
//
//   node drive.js default|pinned|sdk STEPS COMMAND [ARG...]
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [kind, steps, command, ...args] = process.argv.slice(2);
const questions = [];
const progress = [];
let changes = 0;

function answer({ params }) {
  questions.push(params.message);
  if (!params.requestedSchema.properties.approve) return { action: "decline" };
  return { action: "accept", content: { approve: !params.message.includes("refuse") } };
}

function sample({ params }) {
  const text = `You said: ${params.messages[0].content.text}`;
  return { role: "assistant", model: "test", content: { type: "text", text } };
}

async function connect() {
  const info = { name: "test", version: "1" };
  const options = { capabilities: { elicitation: { form: {} }, sampling: {} } };
  options.listChanged = {
    tools: { autoRefresh: false, debounceMs: 0, onChanged: () => changes++ },
  };
  const server = { command, args, env: process.env };
  if (kind === "sdk") {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    const types = await import("@modelcontextprotocol/sdk/types.js");
    const client = new Client(info, options);
    client.setRequestHandler(types.ElicitRequestSchema, answer);
    client.setRequestHandler(types.CreateMessageRequestSchema, sample);
    await client.connect(new StdioClientTransport(server));
    return [client, (params, more) => client.callTool(params, undefined, more)];
  }
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  if (kind === "pinned") options.versionNegotiation = { mode: { pin: "2026-07-28" } };
  const client = new Client(info, options);
  client.setRequestHandler("elicitation/create", answer);
  client.setRequestHandler("sampling/createMessage", sample);
  await client.connect(new StdioClientTransport(server));
  return [client, (params, more) => client.callTool(params, more)];
}

async function take(callTool, { cancelOnceThere, makeOnProgress, awaitsChange, ...params }) {
  const control = new AbortController();
  const options = { signal: control.signal };
  if (makeOnProgress)
    options.onprogress = (report) => {
      progress.push(report);
      writeFileSync(makeOnProgress, "");
    };
  const earlier = changes;
  const result = callTool(params, options).catch(String);
  while (awaitsChange && changes === earlier) await sleep(10);
  if (cancelOnceThere) {
    while (!existsSync(cancelOnceThere)) await sleep(10);
    control.abort("enough");
  }
  return result;
}

const [client, callTool] = await connect();
const tools = [];
let cursor;
do {
  const page = await client.listTools(cursor ? { cursor } : undefined);
  tools.push(...page.tools);
  cursor = page.nextCursor;
} while (cursor);
const results = [];
for (const step of JSON.parse(steps)) results.push(await take(callTool, step));
const version = client.getNegotiatedProtocolVersion?.();
await client.close();
console.log(JSON.stringify({ version, tools, results, questions, progress, changes }));
