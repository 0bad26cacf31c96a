// Written by `passdown install opencode`, which replaces any edits.
// It passes OpenCode's events to `passdown hook opencode`, and loads in OpenCode 1 and 2.
import { execFile } from "node:child_process"

function connect(cwd) {
  const briefings = new Map() // Kept until compaction, so that the prompt's cache stays warm.
  const parents = new Map()
  let stopping = Promise.resolve() // OpenCode 1 does not wait for a stop, but the end must.
  const models = new Map()
  // A subagent works in the session of the chat that started it.
  const chat = (id) => (parents.has(id) ? chat(parents.get(id)) : id)

  // Resolves to the hook's answer, and to {} whatever goes wrong.
  const send = (event, id, fields = {}) =>
    new Promise((resolve) => {
      const child = execFile("passdown", ["hook", "opencode", event], { cwd, timeout: 30000 }, (_, out) => {
        try {
          resolve(JSON.parse(out))
        } catch {
          resolve({})
        }
      })
      const session = chat(id)
      const agent_id = parents.has(id) ? id : undefined
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ session, cwd, pid: process.pid, model: models.get(session), agent_id, ...fields }))
    }).catch(() => ({}))

  const watched = (tool) => /^(bash|shell|write|edit|multiedit|patch|apply_patch|todowrite)$/.test(tool)
  return {
    send,
    chat,
    parents,
    stop: (event, id, fields) => (stopping = stopping.then(() => send(event, id, fields))),
    prompt: (id, prompt) => (prompt ? send("prompt", id, { prompt }) : undefined),
    forget: (id) => briefings.delete(id),
    async briefing(id, model) {
      models.set(id, model)
      if (!briefings.has(id)) briefings.set(id, briefings.get(chat(id)) ?? send("start", id))
      return (await briefings.get(id)).context
    },
    async before(id, call, tool, args) {
      const { deny } = watched(tool) ? await send("before", id, { call, tool, args }) : {}
      if (deny) throw new Error(deny)
    },
    async after(id, call, tool, args, exit, output) {
      if (watched(tool)) await send("after", id, { call, tool, args, exit, output })
    },
    async end() {
      await stopping
      await Promise.all([...briefings.keys()].map((id) => send("end", id)))
    },
  }
}

async function version1({ directory }) {
  const passdown = connect(directory)
  return {
    "experimental.chat.system.transform": async (input, output) => {
      const text = input.sessionID && (await passdown.briefing(input.sessionID, input.model?.id))
      if (text) output.system.push(text)
    },
    "chat.message": async (input, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
      await passdown.prompt(input.sessionID, typed.map((part) => part.text).join("\n"))
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.OPENCODE_SESSION_ID = passdown.chat(input.sessionID)
    },
    "tool.execute.before": (input, output) => passdown.before(input.sessionID, input.callID, input.tool, output.args),
    "tool.execute.after": (input, output) =>
      passdown.after(input.sessionID, input.callID, input.tool, input.args, output?.metadata?.exit, output?.output),
    event: async ({ event: { type, properties: data } }) => {
      if (type === "session.created" && data.info?.parentID) passdown.parents.set(data.info.id, data.info.parentID)
      if (type === "session.compacted") passdown.forget(data.sessionID)
      if (type === "session.idle") await passdown.stop("idle", data.sessionID)
      if (type === "session.status" && data.status?.type === "retry")
        await passdown.send("error", data.sessionID, { error: data.status.message })
      if (type === "session.error")
        await passdown.stop("failed", data.sessionID, { error: `${data.error?.data?.statusCode} ${data.error?.data?.message}` })
    },
    dispose: passdown.end,
  }
}

async function version2(ctx) {
  if (!ctx.tool?.hook) return // Version 1 calls this too.
  const passdown = connect(ctx.location?.directory ?? process.cwd())
  // No event is sure to announce a subagent before its first prompt, so each session is looked up.
  const known = new Set()
  const lookUp = async (sessionID) => {
    if (known.has(sessionID)) return
    const session = await ctx.session.get({ sessionID }).catch(() => undefined)
    if (session?.parentID) passdown.parents.set(sessionID, session.parentID)
    known.add(sessionID)
  }
  await ctx.session.hook("context", async (event) => {
    await lookUp(event.sessionID)
    const text = await passdown.briefing(event.sessionID, event.model?.id)
    if (text) event.system.push({ type: "text", text })
  })
  await ctx.session.hook("prompt", async (event) => {
    await lookUp(event.sessionID)
    await passdown.prompt(event.sessionID, event.prompt?.text)
  })
  await ctx.session.hook("compaction", (event) => void passdown.forget(event.sessionID))
  await ctx.session.hook("retry", async (event) => {
    await passdown.send("error", event.sessionID, { error: event.error?.type })
  })
  await ctx.session.hook("experimental.idle", async ({ sessionID }) => {
    const { ask } = await passdown.stop("stop", sessionID)
    if (ask) await ctx.session.synthetic({ sessionID, text: ask })
  })
  await ctx.tool.hook("execute.before", (event) => passdown.before(event.sessionID, event.id, event.tool, event.input))
  await ctx.tool.hook("execute.after", async ({ sessionID, id, tool, input, status, result }) => {
    if (status !== "error") await passdown.after(sessionID, id, tool, input, result?.output?.exit, result?.output?.output)
  })
  return passdown.end
}

export default { id: "passdown", server: version1, setup: version2 }
