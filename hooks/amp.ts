// Written by `huddle connect`, and removed by `huddle disconnect`.
import { spawnSync } from "node:child_process"

const HUDDLE = "huddle"
const INSTRUCTION = ""

export default function (amp) {
  const briefed = new Set()
  // Warnings that could not be shown to the person, kept for the model's next turn.
  const held = new Set()

  const warn = async (ctx, warning) => {
    try {
      await ctx.ui.notify(warning)
    } catch {
      held.add(warning)
    }
  }

  // Every handler must answer, so a failure here means no opinion.
  const tell = (event, ctx, describe) => {
    try {
      const input = JSON.stringify({ directory: process.cwd(), ...describe() })
      const options = { input, timeout: 5000, killSignal: "SIGKILL", encoding: "utf8" }
      const { stdout, error } = spawnSync(HUDDLE, ["hook", "amp", event], options)
      if (error?.code === "ENOENT") return {}
      if (error) throw error
      const answer = stdout ? JSON.parse(stdout) : {}
      if (answer.warning) warn(ctx, answer.warning)
      return answer
    } catch (error) {
      warn(ctx, `Huddle is not guarding this session: ${error}`)
      return {}
    }
  }

  amp.on("agent.start", ({ thread, message }, ctx) => {
    const start = briefed.has(thread.id) ? [] : [INSTRUCTION, tell("start", ctx, () => ({})).context]
    briefed.add(thread.id)
    const prompt = tell("prompt", ctx, () => ({ prompt: message }))
    const content = [...start, prompt.context, ...held].filter(Boolean).join("\n")
    held.clear()
    return content ? { message: { content } } : {}
  })

  amp.on("tool.call", (event, ctx) => {
    const { deny } = tell("before", ctx, () => ({
      call: event.toolUseID,
      shell: amp.helpers.shellCommandFromToolCall(event),
      files: amp.helpers.filesModifiedByToolCall(event)?.map((uri) => amp.helpers.filePathFromURI(uri)),
    }))
    return deny ? { action: "reject-and-continue", message: deny } : { action: "allow" }
  })

  amp.on("tool.result", (event, ctx) => {
    tell("after", ctx, () => ({
      call: event.toolUseID,
      shell: amp.helpers.shellCommandFromToolCall(event),
      status: event.status,
    }))
  })

  amp.on("agent.end", (_, ctx) => {
    tell("idle", ctx, () => ({}))
  })
}
