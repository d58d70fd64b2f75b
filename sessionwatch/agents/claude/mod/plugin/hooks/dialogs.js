// Reports an open permission, question, plan or form, and refuses it when sessionwatch says so.
// Every hook here hands on the client's own answer or refuses. None can allow a call.
import { beat, heartbeat, readLease } from './mailbox.js'

// No dialog opens for this long after one was closed, so that an Enter meant for it lands on nothing.
const QUIET_MS = 5000
const LONGEST_TEXT = 2000
// A hook on a web tool's call would keep it from moving to the background, so web-dialogs.js has those.
const NOT_WEB = /^(?!Web(Fetch|Search)$)/

// By tool_use_id: { tool, input, agentId, refuse, suggestions, isAsking, isRunning, isHidden, isForced }.
// `isForced` means that no allow rule would have kept the dialog away.
export const calls = new Map()
const refusals = new Map()
let isWaiting = false
let quietUntil = 0
let reported = { isOpen: false }

export function keepQuiet() {
  quietUntil = Date.now() + QUIET_MS
}

function asking() {
  return [...calls].filter(([, call]) => call.isAsking)
}

// A dialog that cannot be refused would come forward under a late Enter, so it shields the others.
function canRefuse() {
  const all = asking()
  const isOpen = isWaiting || all.some(([, call]) => call.isHidden)
  return all.length > 0 && isOpen && all.every(([, call]) => call.refuse)
}

async function announce($) {
  const seconds = (await readLease($, 'run'))?.declinesAfter
  if (isWaiting && seconds > 0) $.ui.log(`Autopilot declines this after ${seconds} s with no key pressed.`)
}

function cut(_, value) {
  return typeof value === 'string' ? value.slice(0, LONGEST_TEXT) : value
}

function describe(call) {
  return JSON.parse(JSON.stringify(call, cut))
}

export function report($) {
  const [id, call] = asking()[0] ?? []
  const isOpen = canRefuse()
  if (id === reported.id && isOpen === reported.isOpen) return
  reported = { id, isOpen }
  // A dialog gets a new id whenever it comes to the front, so that an order never reaches a later one.
  beat($, { asking: call && describe(call), dialog: isOpen ? { id: crypto.randomUUID() } : null })
  if (isOpen) announce($)
}

// Refuses the named dialog and all that wait behind it, the hindmost first. Returns what it refused.
// It must not await: a call that the person has just allowed is then never picked.
export function declineDialogs($, { dialog, message }) {
  if (!canRefuse() || dialog !== heartbeat.dialog?.id || !message) return []
  keepQuiet()
  const all = asking()
  for (const [id, call] of all.toReversed()) {
    calls.delete(id)
    refusals.set(id, { deny: message })
    call.refuse(message)
  }
  report($)
  return all.map(([, call]) => describe(call))
}

// The client names no call in its PermissionRequest.
export function findCall({ tool_name, tool_input, agent_id }) {
  const alike = asking().filter(([, it]) => it.tool === tool_name && it.agentId === agent_id && !it.suggestions)
  return alike.find(([, it]) => JSON.stringify(it.input) === JSON.stringify(tool_input)) ?? alike[0] ?? []
}

function callsTo(server) {
  const prefix = `mcp__${server.replace(/[^\w-]/g, '_')}__`
  return [...calls.values()].filter((call) => call.isRunning && call.tool.startsWith(prefix))
}

export function registerDialogs(on) {
  on('session.state', ($, e, next) => {
    isWaiting = ['permission prompt', 'input needed'].includes(e.waitingFor)
    report($)
    return next(e)
  })
  // The dialog is inside next(e). Returning first closes it, and the tool is not run.
  on('tool.call', { tool: NOT_WEB }, ($, e, next) => {
    const { tool, agentId, tool_use_id: id } = e
    const refused = new Promise((resolve) => calls.set(id, { tool, agentId, refuse: (deny) => resolve({ deny }) }))
    return Promise.race([next(e), refused]).finally(() => {
      calls.delete(id)
      report($)
    })
  })
  on('tool.check', async ($, e, next) => {
    const verdict = await next(e)
    const { tool, input, agentId, tool_use_id: id } = e
    if (verdict.decision !== 'ask' || !id) return verdict
    while (Date.now() < quietUntil) await $.clock.sleep(quietUntil - Date.now())
    if (next.signal.aborted) return verdict
    if (!NOT_WEB.test(tool)) calls.set(id, { tool, agentId })
    Object.assign(calls.get(id) ?? {}, { input, isAsking: true, isForced: Boolean(verdict.rule || verdict.hook) })
    report($)
    return verdict
  })
  on('classic.PermissionRequest', { tool_name: NOT_WEB }, (_, e, next) => {
    const [, call] = findCall(e)
    if (call) call.suggestions = e.permission_suggestions ?? []
    return next(e)
  })
  // From here on the call is allowed, and must never be cut short. One that was refused first never begins.
  on('tool.run', { tool: NOT_WEB }, ($, e, next) => {
    Object.assign(calls.get(e.tool_use_id) ?? {}, { isAsking: false, isRunning: true })
    report($)
    return refusals.get(e.tool_use_id) ?? next(e)
  })
  // An MCP server's form is closed by refusing the call that waits for it, if it is certain which that is.
  on('classic.Elicitation', async ($, e, next) => {
    const result = await next(e)
    if (result.block !== undefined) return result
    while (Date.now() < quietUntil) await $.clock.sleep(quietUntil - Date.now())
    const suspects = callsTo(e.mcp_server_name)
    for (const call of suspects) {
      Object.assign(call, { input: { description: e.message }, isAsking: true, isForced: true })
      if (suspects.length > 1) call.refuse = null
    }
    report($)
    return result
  })
  on('classic.ElicitationResult', ($, e, next) => {
    for (const call of callsTo(e.mcp_server_name)) call.isAsking = false
    report($)
    return next(e)
  })
}
