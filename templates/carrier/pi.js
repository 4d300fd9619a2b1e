// Gives Pi Shepherd's tools, and turns its events into calls of `shepherd hook`.
import { execFile } from "node:child_process";

const PROGRAM = {{ program }};

/**
 * @param {string} event
 * @param {object} input The payload, as Claude Code would send it
 * @returns {Promise<Record<string, any>>}
 */
async function hook(event, input) {
  try {
    const output = await new Promise((resolve) => {
      const options = { timeout: {{ timeout }} * 1000 };
      const child = execFile(PROGRAM, ["hook", event], options, (_, stdout) => resolve(stdout));
      child.stdin?.on("error", () => {}).end(JSON.stringify(input));
    });
    return JSON.parse(output);
  } catch {
    // It had nothing to say, or it failed. Neither may stop Pi.
    return {};
  }
}

/** @param {string} content */
const note = (content) => ({ customType: "shepherd", content, display: true });

export default function (/** @type {import("@earendil-works/pi-coding-agent").ExtensionAPI} */ pi) {
  let isBriefed = false;
  let wasSentBack = false;

  pi.on("session_start", (_, { model }) => {
    isBriefed = false;
    // A herd has already given its agents the server.
    if (!pi.getMcpServers().some((server) => server.name === "shepherd")) {
      // Pi sets these only for its shell tool, and the agents that it spawns inherit them.
      const session = model && { PI_MODEL: `${model.provider}/${model.id}`, PI_REASONING_LEVEL: pi.getThinkingLevel() };
      const env = { SHEPHERD_HOST: "pi", ...session };
      pi.registerMcpServer("shepherd", { command: PROGRAM, args: ["mcp"], env, exposure: "direct" });
    }
  });

  pi.on("session_compact", () => {
    isBriefed = false;
  });

  pi.on("before_agent_start", async (_, { cwd }) => {
    if (isBriefed) return;
    isBriefed = true;
    const text = (await hook("session-start", { cwd })).hookSpecificOutput?.additionalContext;
    if (text) return { message: note(text) };
  });

  pi.on("tool_call", async ({ toolName, input }, { cwd }) => {
    if (toolName !== "edit" && toolName !== "write") return;
    const answer = await hook("pre-tool-use", { cwd, tool_name: toolName, tool_input: { path: input.path } });
    const reason = answer.hookSpecificOutput?.permissionDecisionReason;
    if (reason) return { block: true, reason };
  });

  pi.on("tool_result", async ({ content, structuredContent, parentToolCallId }, { cwd }) => {
    // The model never sees the result of a call that another tool made.
    if (parentToolCallId || !process.env.SHEPHERD_HERD) return;
    const text = (await hook("post-tool-use", { cwd })).hookSpecificOutput?.additionalContext;
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });

  pi.on("agent_before_settle", async ({ outcome, entries, context }, { cwd, ui }) => {
    if (outcome !== "completed") return;
    const answer = context.contextMessages.findLast((message) => message.role === "assistant");
    const { reason, systemMessage } = await hook("stop", {
      cwd,
      stop_hook_active: wasSentBack,
      last_assistant_message: answer?.content.map((part) => part.text ?? "").join("").toWellFormed(),
    });
    if (systemMessage) ui.notify(systemMessage, "warning");
    if (!reason) return;
    wasSentBack = true;
    return { entries: [...entries, { type: "custom_message", ...note(reason) }], continue: true };
  });

  pi.on("agent_settled", () => {
    wasSentBack = false;
  });
}
