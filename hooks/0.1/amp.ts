// Written by `huddle connect`, and removed by `huddle disconnect`.
// It only gives each thread the instruction, and has no say in any tool call.
const INSTRUCTION = ""

export default function (amp) {
  const told = new Set()
  amp.on("agent.start", ({ thread }) => {
    if (told.has(thread.id)) return {}
    told.add(thread.id)
    return { message: { content: INSTRUCTION } }
  })
}
