// Written by `huddle connect`, and removed by `huddle disconnect`.
import { spawnSync } from "node:child_process"

const HUDDLE = "huddle"

export const Huddle = async ({ directory }) => {
  const subagents = new Set()
  const briefed = new Set()
  // What each session's model has last said in its turn.
  const said = new Map()
  // Text for the model from a callback that cannot add any, kept for the next one that can.
  const held = new Set()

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

  const hold = ({ context }) => context && held.add(context)

  const withHeld = (...answers) => {
    answers.forEach(hold)
    const text = [...held].join("\n")
    held.clear()
    return text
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
      const text = withHeld(start, prompt)
      if (text) parts.push({ ...part, id: `${part.id}h`, text, synthetic: true })
    },
    "tool.execute.before": async (input, { args }) => {
      const answer = tell("before", input, { args })
      if (answer.deny) throw new Error(answer.deny)
      hold(answer)
    },
    "tool.execute.after": async (input, output) => {
      const context = withHeld(tell("after", input, { size: JSON.stringify(output ?? "").length }))
      if (!context || !output) return
      if (Array.isArray(output.content)) output.content.push({ type: "text", text: context })
      else output.output = `${output.output ?? ""}\n\n${context}`
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      said.set(sessionID, text)
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info?.parentID) subagents.add(properties.info.id)
      if (type === "session.compacted") briefed.delete(properties.sessionID)
      if (type === "session.idle") {
        hold(tell("idle", properties, { message: said.get(properties.sessionID) }))
        said.delete(properties.sessionID)
      }
      if (type === "permission.asked" || type === "question.asked") {
        const { id, sessionID, permission, patterns, metadata, questions } = properties
        const message = questions?.[0]?.question ?? metadata?.command ?? patterns?.join(" ")
        hold(tell(type, { sessionID, callID: id, tool: permission }, { message }))
      }
      if (/^(permission|question)\.(replied|rejected)$/.test(type)) {
        hold(tell("answered", { sessionID: properties.sessionID, callID: properties.requestID }))
      }
      const failure = type === "session.error" ? properties.error?.data : properties?.status
      if (failure?.message) hold(tell("error", properties, { error: String(failure.message) }))
      // A tool that fails or times out gets no `tool.execute.after`.
      const part = type === "message.part.updated" ? properties.part : undefined
      if (part?.state?.status === "error") hold(tell("failed", part, { error: String(part.state.error) }))
    },
    dispose: async () => {
      tell("exit", {})
    },
  }
}
