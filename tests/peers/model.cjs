// Runs a command, given as the arguments, in which each host talks to a scripted model on a loopback
// port. Prints the model's requests.
//
// MODEL_SCRIPT is JSON: for a phrase, the tool calls to make in a conversation that has the phrase.
// Each call is a tool's name and its input. `{task}` stands for the last task id
// that the model has seen. With no script the model reads a.txt. Then it says that it is done.
const { execFile } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const { json } = require("node:stream/consumers");

/** @typedef {{ tools?: { name?: string }[], messages?: object[], input?: object[] }} Request */
/** @typedef {{ id: string, name: string, input: string, isFreeform: boolean }} Call */

const file = `${process.cwd()}/a.txt`;
/** @type {Record<string, [string, unknown][]>} */
const script = JSON.parse(process.env.MODEL_SCRIPT ?? "null");
/** @type {Request[]} */
const requests = [];

/** @param {Request} request @returns {Call | undefined} */
function nextCall({ tools = [], messages, input }) {
  const said = JSON.stringify(messages ?? input);
  const reading = tools.some((it) => it.name === "Read") ? ["Read", { file_path: file }] : ["read", { path: file }];
  const calls = script ? Object.entries(script).find(([phrase]) => said.includes(phrase))?.[1] : [reading];
  const done = said.match(/"type":"(tool_result|\w+_call_output)"/g)?.length ?? 0;
  const [name, given] = calls?.[done] ?? [];
  if (!name || !tools.length) return undefined;
  const isFreeform = typeof given === "string";
  const task = said.match(/task-[0-9a-f]{12}/g)?.at(-1) ?? "";
  const text = (isFreeform ? given : JSON.stringify(given)).replaceAll("{task}", task);
  return { id: `call_${requests.length}`, name, input: text, isFreeform };
}

/** Claude Code's and Pi's protocol. @param {Call | undefined} call @returns {object[]} */
function asMessage(call) {
  const [content_block, delta] = call
    ? [{ type: "tool_use", id: call.id, name: call.name, input: {} }, { type: "input_json_delta", partial_json: call.input }]
    : [{ type: "text", text: "" }, { type: "text_delta", text: "All done." }];
  const usage = { input_tokens: 1, output_tokens: 1 };
  return [
    { type: "message_start", message: { id: `msg_${requests.length}`, role: "assistant", model: "m", content: [], usage } },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

/** Codex's protocol. @param {Call | undefined} call @returns {object[]} */
function asResponse(call) {
  const [, namespace, name] = call?.name.match(/^(?:(mcp__.+)__)?(.+)$/) ?? [];
  const named = { call_id: call?.id, name, namespace };
  const item = !call
    ? { type: "message", role: "assistant", content: [{ type: "output_text", text: "All done." }] }
    : call.isFreeform
      ? { type: "custom_tool_call", ...named, input: call.input }
      : { type: "function_call", ...named, arguments: call.input };
  const response = { id: `resp_${requests.length}` };
  return [
    { type: "response.created", response },
    { type: "response.output_item.done", item },
    { type: "response.completed", response },
  ];
}

const server = http.createServer(async (request, response) => {
  const reply = { "/v1/messages": asMessage, "/v1/responses": asResponse }[request.url?.split("?")[0] ?? ""];
  if (!reply) return response.writeHead(404).end();
  const body = await json(request);
  if (body.tools?.length) requests.push(body);
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(reply(nextCall(body)).map((it) => `event: ${it.type}\ndata: ${JSON.stringify(it)}\n\n`).join(""));
});

/** @param {string} path Below HOME @param {(old: string) => string} change */
function edit(path, change) {
  const file = `${process.env.HOME}/${path}`;
  fs.mkdirSync(file.replace(/[^/]*$/, ""), { recursive: true });
  fs.writeFileSync(file, change(fs.existsSync(file) ? fs.readFileSync(file, "utf8") : ""));
}

server.listen(0, "127.0.0.1", () => {
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  const provider = { baseUrl, api: "anthropic-messages", apiKey: "none", models: [{ id: "scripted" }] };
  edit(".pi/agent/models.json", () => JSON.stringify({ providers: { local: provider } }));
  const forCodex = [
    'model_provider = "local"',
    `model_providers.local = { name = "local", base_url = "${baseUrl}/v1" }`,
    `chatgpt_base_url = "${baseUrl}"`,
    "check_for_update_on_startup = false",
    "analytics.enabled = false",
  ];
  edit(".codex/config.toml", (old) => `${forCodex.join("\n")}\n${old}`);
  const env = { ...process.env, ANTHROPIC_BASE_URL: baseUrl, ANTHROPIC_API_KEY: "none" };
  const [program, ...args] = process.argv.slice(2);
  execFile(program, args, { env, timeout: 240_000 }, (error, stdout, stderr) => {
    process.stderr.write(stdout + (error?.message ?? stderr));
    process.stdout.write(JSON.stringify(requests), () => process.exit(error ? 1 : 0));
  }).stdin.end();
});
