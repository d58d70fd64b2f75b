// Reports the running turn and the user's stop, and ends or aborts a turn when asked.
import { beat, heartbeat, ignore } from './mailbox.js'

const USERS_OWN = ['composer', 'bridge', 'sdk'] // typed here, on a phone, or in an editor's panel

let turnToEnd = null

export function endTurn(turnId) {
  turnToEnd = turnId
}

async function leftRunning($) {
  const messages = await $.session.messages({ last: 50 }).catch(() => [])
  const results = messages.flatMap(({ toolUses }) => toolUses).map(({ result }) => result)
  return results.filter((it) => it?.backgroundedByTurnAbort).map((it) => it.backgroundTaskId)
}

// An abort moves a running command to the background, where Escape would have ended it.
export async function abortTurn($, turnId) {
  const earlier = await leftRunning($)
  await $.turn.abort({ turnId })
  for (let tries = 0; tries < 100 && heartbeat.turn === turnId; tries++) await $.clock.sleep(50)
  for (const id of await leftRunning($)) {
    if (!earlier.includes(id)) await $.tool.call({ tool: 'TaskStop', task_id: id }).catch(ignore)
  }
}

function noteInput($, e, next) {
  if (heartbeat.isStopped && USERS_OWN.includes(e.origin?.kind)) beat($, { isStopped: false })
  return next(e)
}

export function registerTurns(on) {
  on('session.stop', ($, e, next) => {
    beat($, { isStopped: true })
    return next(e)
  })
  on('prompt.submit', noteInput)
  on('command.run', noteInput)
  on('turn.start', ($, e, next) => {
    // A shell command is the user's input too, and shows only as its turn.
    if (!e.agentId) beat($, { turn: e.turnId, isStopped: heartbeat.isStopped && !e.text.startsWith('<bash-') })
    return next(e)
  })
  on('turn.complete', ($, e, next) => {
    if (!e.agentId) beat($, { turn: null })
    return next(e)
  })
  on('classic.PostToolBatch', async (_, e, next) => {
    const result = await next(e)
    const ends = !e.agent_id && heartbeat.turn && heartbeat.turn === turnToEnd
    return ends ? { ...result, preventContinuation: true, stopReason: 'Paused by sessionwatch.' } : result
  })
}
