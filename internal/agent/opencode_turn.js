// Reports the state of OpenCode's turn to agentbox, in the format of Claude Code's hooks.
import { spawnSync } from "node:child_process";

export const AgentboxTurn = async () => {
  const children = new Set(), asking = new Map();
  let busy, agent, error, replies = new Set(), lastMessage = "";
  // Synchronous, so that reports keep their order, and the last is sent before a headless run exits.
  const report = (hook_event_name, more) =>
    spawnSync("agentbox-ctl", ["hook", "opencode"], { input: JSON.stringify({ hook_event_name, session_id: busy, ...more }) });

  return {
    event: ({ event: { type, properties: p } }) => {
      if (type === "session.created" && p.info.parentID) children.add(p.info.id);
      else if (type === "question.asked") report("PermissionRequest", { tool_input: p });
      else if (type === "permission.asked") {
        // With --auto, OpenCode also asks and then answers at once, so report only a question that lasts.
        const ask = () => report("PermissionRequest", { tool_name: p.permission, tool_input: { command: p.patterns?.join(" ") } });
        asking.set(p.id, setTimeout(ask, 1000));
      } else if (/^(question|permission)\.(replied|rejected)$/.test(type)) {
        clearTimeout(asking.get(p.requestID));
        asking.delete(p.requestID);
        if (type === "question.rejected" || p.reply === "reject") error = { name: "MessageAbortedError" };
        report("PostToolUse");
      } else if (children.has(p?.sessionID)) return;
      else if (type === "message.updated" && p.info.role === "assistant") replies.add(p.info.id), (agent = p.info.agent);
      else if (type === "message.part.updated" && p.part.type === "text" && replies.has(p.part.messageID)) (lastMessage = p.part.text), (error = undefined);
      else if (type === "session.error") error = p.error;
      else if (type === "session.status" && p.status.type === "busy" && !busy) {
        [busy, error, replies, lastMessage] = [p.sessionID, undefined, new Set([...replies].slice(-1)), ""];
        report("UserPromptSubmit");
      } else if (type === "session.idle" && p.sessionID === busy) {
        if (error?.name === "MessageAbortedError") report("Interrupt");
        else if (error) report("StopFailure", { error: error.data?.message ?? error.name });
        else report("Stop", { last_assistant_message: lastMessage, permission_mode: agent });
        busy = undefined;
      }
    },
  };
};
