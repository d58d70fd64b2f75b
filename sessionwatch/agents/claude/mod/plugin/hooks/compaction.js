// Tells every compaction what to keep and what to reread after it, and puts one off while a save is under way.
import { ignore, mailbox, readLease } from './mailbox.js'

// For when no sessionwatch is running to name the task and the files.
const GENERAL = {
  instructions: 'Keep the current task, what remains of it, and every open question.',
  afterwards:
    'The conversation was just compacted. If the project keeps a task list or progress notes, ' +
    'those files are more exact than the summary, so reread them before going on.',
}

let hold = null
let heldAt = [] // the conversation's length at each compaction that was put off

function isHoldInForce() {
  return Date.now() < hold?.until
}

export function holdCompaction(order) {
  if (!isHoldInForce()) heldAt = []
  hold = order
}

// The client also compacts after "prompt is too long", and to skip that one would kill the turn. It comes
// below the threshold, or as a second try with no new message.
async function mayHold($, messageCount) {
  if (!isHoldInForce() || heldAt.length >= hold.requests || heldAt.includes(messageCount)) return false
  const { breakdown } = (await $.session.usage({ breakdown: 'summary' })).context
  const threshold = Math.min(breakdown.autoCompactThreshold, hold.fromTokens ?? Infinity)
  return threshold <= breakdown.totalTokens && breakdown.totalTokens < hold.belowTokens
}

async function guidance($, part) {
  return (await readLease($, 'guidance'))?.[part] || GENERAL[part]
}

export function registerCompaction(on) {
  on('session.compact', async ($, e, next) => {
    if (e.agentId || !mailbox.isAttended) return next(e)
    if (e.trigger === 'auto') {
      if (await mayHold($, e.messages.length).catch(ignore)) {
        heldAt.push(e.messages.length)
        return { skip: 'sessionwatch is waiting for a save' }
      }
      heldAt = []
    }
    const instructions = [e.instructions, await guidance($, 'instructions')].filter(Boolean).join('\n\n')
    return next({ ...e, instructions })
  })
  on('classic.SessionStart', { source: 'compact' }, async ($, e, next) => {
    const result = await next(e)
    if (e.agent_id || !mailbox.isAttended) return result
    return { ...result, additionalContext: [...(result.additionalContext ?? []), await guidance($, 'afterwards')] }
  })
}
