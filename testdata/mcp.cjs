// An MCP server on stdio. Its one tool says where it runs, and with which key.
module.exports = () => require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "mine", version: "1" } },
    "tools/list": { tools: [{ name: "whoami", description: "Says who it is", inputSchema: { type: "object", properties: {} } }] },
    "tools/call": { content: [{ type: "text", text: `server on ${require("os").hostname()} with ${process.env.SERVICE_TOKEN}` }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: method } }) }));
});
