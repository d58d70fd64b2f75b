// Makes the dialogs of WebFetch and WebSearch refusable, through a PermissionRequest hook that waits beside them.
// The client takes the first answer, the person's or the hook's, and ignores the other.
import { calls, findCall, report } from './dialogs.js'
import { ignore, readLease } from './mailbox.js'

const WEB = ['WebFetch', 'WebSearch']
const LEASE_CHECK_MS = 1000

async function isDeclining($) {
  return typeof (await readLease($, 'run'))?.declinesAfter === 'number'
}

// Resolves to the message of a refusal, or to nothing once the wait is pointless.
async function awaitRefusal($, call) {
  // A hook has ten seconds of its own, but the clock stops while it reads from a process.
  const { token } = await $.process.open({ argv: ['/bin/cat'], cwd: '/' })
  $.process.read({ token }).catch(ignore)
  const giveUpWithTheRun = async () => (await isDeclining($)) || call.refuse?.()
  const timer = call.agentId && $.clock.every(LEASE_CHECK_MS, () => void giveUpWithTheRun())
  const message = await new Promise((resolve) => {
    Object.assign(call, { refuse: resolve, isHidden: Boolean(call.agentId) })
    if (call.isOver) resolve()
    report($)
  })
  Object.assign(call, { refuse: null, isHidden: false })
  report($)
  timer?.cancel()
  $.process.close({ token }).catch(ignore)
  return message
}

function forget($, isMeant) {
  for (const [id, call] of calls) {
    if (!WEB.includes(call.tool) || !isMeant(id, call)) continue
    calls.delete(id)
    call.isOver = true
    call.refuse?.()
  }
  report($)
}

function afterCall($, e, next) {
  forget($, (id) => id === e.tool_use_id)
  return next(e)
}

export function registerWebDialogs(on) {
  on('classic.PermissionRequest', { tool_name: WEB }, async ($, e, next) => {
    const [id, call] = findCall(e)
    if (call) call.suggestions = e.permission_suggestions ?? []
    const result = await next(e)
    if (!call || result.decision) return result
    // A subagent's dialog is not shown while a hook waits, so it is kept back only during a run that declines.
    if (call.agentId) {
      if (!(await isDeclining($))) return result
      $.ui.log(`A subagent asks to use ${call.tool}. Autopilot will decline that; stop it to answer yourself.`)
    }
    next.signal.addEventListener('abort', () => forget($, (other) => other === id))
    const message = await awaitRefusal($, call)
    return message ? { ...result, decision: { behavior: 'deny', message } } : result
  })
  on('classic.PostToolUse', { tool_name: WEB }, afterCall)
  on('classic.PostToolUseFailure', { tool_name: WEB }, afterCall)
  on('classic.PostToolBatch', {}, ($, e, next) => {
    forget($, (_, call) => call.agentId === e.agent_id)
    return next(e)
  })
  on('turn.complete', {}, ($, e, next) => {
    forget($, (_, call) => call.agentId === e.agentId)
    return next(e)
  })
}
