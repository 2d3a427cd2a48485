// memsync:plugin Written by `memsync install`. Delete this line to keep your own changes.
// Runs memsync's hooks at opencode's events, and shows the model what they answer.
import { execFile } from "node:child_process"

const TOOLS = /^(read|grep|glob|edit|multiedit|write|patch|apply_patch|bash)$/
const CHECKED_TOOLS = /^(task|edit|multiedit|write|patch|apply_patch|bash)$/
const TIMEOUT_MS = 10_000
const PART_SUFFIX = "memsync"

// Resolves to the hook's text, or to "" if memsync is missing, fails or has nothing to say.
function runHook(event, payload) {
  const field = event === "before-tool" ? "permissionDecisionReason" : "additionalContext"
  return new Promise((resolve) => {
    const args = ["hook", event, "--editor", "opencode"]
    const options = { timeout: TIMEOUT_MS, killSignal: "SIGKILL", windowsHide: true }
    const child = execFile("memsync", args, options, (_error, stdout) => resolve(stdout))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  })
    .then((reply) => JSON.parse(reply).hookSpecificOutput[field] ?? "")
    .catch(() => "")
}

export const Memsync = async ({ client, directory }) => {
  const sessions = new Map()

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, { source: "resume", messages: [] })
    return sessions.get(id)
  }

  // A subagent has a session of its own, which memsync counts as part of the one that started it.
  function hook(event, name, id, fields) {
    const { root } = session(id)
    const ids = root ? { session_id: root, agent_id: id } : { session_id: id }
    return runHook(event, { ...ids, cwd: directory, hook_event_name: name, ...fields })
  }

  // opencode keeps no transcript file, so capture is handed what was said and done since the last stop.
  function record(id, role, block) {
    const { root } = session(id)
    if (!root || block.type === "tool_use") session(root ?? id).messages.push({ role, content: [block] })
  }

  // Says whether a stored session was compacted after the last message that memsync added to.
  async function lostBriefing(id) {
    const stored = await client.session.messages({ path: { id } }).catch(() => ({}))
    const isSummary = ({ info }) => info.summary === true
    const hasOurs = ({ parts }) => parts.some((part) => part.id.endsWith(PART_SUFFIX))
    const messages = stored.data ?? []
    return messages.findLastIndex(isSummary) > messages.findLastIndex(hasOurs)
  }

  return {
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID
      if (type === "session.created") {
        const { id, parentID } = properties.info
        const root = parentID && (session(parentID).root ?? parentID)
        Object.assign(session(id), { source: "startup", root })
      } else if (type === "session.compacted" && !session(id).root) {
        session(id).briefing = hook("session-start", "SessionStart", id, { source: "compact" })
      } else if (type === "session.idle" && !session(id).root) {
        await hook("stop", "Stop", id, { messages: session(id).messages.splice(0) })
      }
    },

    "chat.message": async ({ sessionID: id, agent }, { message, parts }) => {
      if (!parts.length) return
      const state = session(id)
      const { root, briefing } = state
      const isLost = state.source === "resume" && !briefing && (await lostBriefing(id))
      const source = isLost ? "compact" : state.source
      state.source = state.briefing = undefined
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      // `opencode run` puts quotes around its argument.
      const prompt = typed.map((part) => part.text.replace(/^"(.*)"$/s, "$1")).join("\n")
      record(id, "user", { type: "text", text: prompt })
      const texts = [await briefing]
      if (!root) {
        if (source) texts.push(await hook("session-start", "SessionStart", id, { source }))
        texts.push(await hook("prompt", "UserPromptSubmit", id, { prompt }))
      } else if (source) {
        texts.push(await hook("subagent-start", "SubagentStart", id, { agent_type: agent }))
      }
      const text = texts.filter(Boolean).join("\n\n")
      if (!text) return
      // opencode orders a message's parts by id, and hides a synthetic one from the user.
      const ids = { id: `${parts.at(-1).id}${PART_SUFFIX}`, sessionID: id, messageID: message.id }
      parts.push({ ...ids, type: "text", text, synthetic: true })
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!CHECKED_TOOLS.test(tool)) return
      const denial = await hook("before-tool", "PreToolUse", sessionID, { tool_name: tool, tool_input: args })
      if (denial) throw new Error(denial)
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const { filePath, patchText, todos } = args ?? {}
      record(sessionID, "assistant", { type: "tool_use", name: tool, input: { filePath, patchText, todos } })
      if (!TOOLS.test(tool) || !result) return
      const text = await hook("after-tool", "PostToolUse", sessionID, {
        tool_name: tool,
        tool_input: args,
        tool_response: { output: result.output, exit: result.metadata?.exit },
      })
      if (text) result.output += `\n\n${text}`
    },

    "experimental.text.complete": async ({ sessionID }, { text }) => {
      record(sessionID, "assistant", { type: "text", text })
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await hook("pre-compact", "PreCompact", sessionID, { trigger: "auto" })
    },

    // A turn goes on after a compaction with no new message to carry the briefing.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = await sessions.get(sessionID)?.briefing
      if (text) system.push(text)
    },
  }
}
