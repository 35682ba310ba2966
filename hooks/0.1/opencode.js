// Written by `huddle connect`, and removed by `huddle disconnect`.
import { spawnSync } from "node:child_process"

const HUDDLE = "huddle"

export const Huddle = async ({ directory }) => {
  const subagents = new Set()
  const briefed = new Set()

  // An error in a callback would block the tool, so any failure here means no opinion.
  const tell = (event, { sessionID, callID, tool }, fields) => {
    try {
      const subagent = subagents.has(sessionID)
      const input = JSON.stringify({ directory, sessionID, subagent, callID, tool, ...fields })
      const options = { input, timeout: 5000, killSignal: "SIGKILL", encoding: "utf8" }
      return JSON.parse(spawnSync(HUDDLE, ["hook", "opencode", event], options).stdout) ?? {}
    } catch {
      return {}
    }
  }

  return {
    config: async (config) => {
      config.mcp = { ...config.mcp, huddle: { type: "local", command: [HUDDLE, "mcp"] } }
    },
    "chat.message": async (input, { parts }) => {
      const part = parts.findLast((part) => part.type === "text")
      if (!part || subagents.has(input.sessionID)) return
      const start = briefed.has(input.sessionID) ? {} : tell("start", input)
      briefed.add(input.sessionID)
      const prompt = tell("prompt", input, { prompt: parts.find((part) => part.text)?.text })
      const text = [start.context, prompt.context].filter(Boolean).join("\n")
      if (text) parts.push({ ...part, id: `${part.id}h`, text, synthetic: true })
    },
    "tool.execute.before": async (input, { args }) => {
      const { deny } = tell("before", input, { args })
      if (deny) throw new Error(deny)
    },
    "tool.execute.after": async (input, output) => {
      const { context } = tell("after", input, { size: JSON.stringify(output ?? "").length })
      if (!context || !output) return
      if (Array.isArray(output.content)) output.content.push({ type: "text", text: context })
      else output.output = `${output.output ?? ""}\n\n${context}`
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info?.parentID) subagents.add(properties.info.id)
      if (type === "session.compacted") briefed.delete(properties.sessionID)
      if (type === "session.idle") tell("idle", properties)
    },
    dispose: async () => {
      tell("exit", {})
    },
  }
}
