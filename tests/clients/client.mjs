// Lists a server's tools and calls one through the official TypeScript SDK, in both revisions.
//
//     node client.mjs BINARY PROJECT TOOL [ARGUMENTS_AS_JSON]

import assert from "node:assert/strict";

import { Client as ClientV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as TransportV2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, cwd, name, json = "{}"] = process.argv.slice(2);
const server = { command, args: ["serve"], cwd, env: process.env };
const info = { name: "taskrig-test", version: "1" };
const stateless = { versionNegotiation: { mode: "auto" } };
const clients = {
  handshake: [new Client(info), new StdioClientTransport(server)],
  stateless: [new ClientV2(info, stateless), new TransportV2(server)],
};

for (const [revision, [client, transport]] of Object.entries(clients)) {
  await client.connect(transport);
  try {
    if (revision === "stateless") assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
    const { tools } = await client.listTools();
    assert(tools.some((tool) => tool.name === name), `there is no tool ${name}`);
    let result = await client.callTool({ name, arguments: JSON.parse(json) });
    while (result.structuredContent.status === "running") {
      const { runId } = result.structuredContent;
      result = await client.callTool({ name: "run_status", arguments: { runId } });
    }
    assert.equal(result.structuredContent.status, "passed", result.content[0].text);
    console.log(`TypeScript SDK, ${revision}: ${name} passed`);
  } finally {
    await client.close();
  }
}
