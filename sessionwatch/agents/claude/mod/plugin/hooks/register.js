// Carries out the orders that sessionwatch leaves in this client's mailbox. The decisions are sessionwatch's.
const PROTOCOL = 1
const HEARTBEAT_MS = 15000
// A prompt or command that the client has not refused by then is in its queue.
const REFUSAL_MS = 400

const load = crypto.randomUUID() // an order names it, so that none outlives a reload or a restart
const state = { protocol: PROTOCOL, load, loadedAt: Date.now(), turn: null, isStopped: false }
let listener = null
let mailbox = null
let writing = Promise.resolve()
let turnToEnd = null
let hold = null
let heldAt = [] // the conversation's length at each compaction that was put off

function ignore() {}

function isHoldInForce() {
  return Date.now() < hold?.until
}

async function put($, name, content) {
  await $.fs.write(`${mailbox}/${name}.tmp`, JSON.stringify(content))
  await $.fs.rename(`${mailbox}/${name}.tmp`, `${mailbox}/${name}`)
}

function beat($, changes) {
  Object.assign(state, changes)
  if (mailbox) writing = writing.then(() => put($, 'heartbeat', state)).catch(ignore)
  return writing
}

async function measure($) {
  const { window, breakdown } = (await $.session.usage({ breakdown: 'summary' })).context
  await beat($, { window, scale: breakdown?.rawMaxTokens, threshold: breakdown?.autoCompactThreshold })
}

async function say($, { text, joinsTurn }) {
  const { drop } = await $.prompt.submit({ text, asUser: true, wait: !joinsTurn })
  if (drop !== undefined) throw new Error(drop)
}

async function run($, { command, args }) {
  if (!JSON.parse(await $.fs.read(`${mailbox}/commands`)).includes(command)) throw new Error('not allowed')
  await $.command.run({ command, args })
}

async function leftRunning($) {
  const messages = await $.session.messages({ last: 50 }).catch(() => [])
  const results = messages.flatMap(({ toolUses }) => toolUses).map(({ result }) => result)
  return results.filter((it) => it?.backgroundedByTurnAbort).map((it) => it.backgroundTaskId)
}

// An abort moves a running command to the background, where Escape would have ended it.
async function abort($, turnId) {
  const earlier = await leftRunning($)
  await $.turn.abort({ turnId })
  for (let tries = 0; tries < 100 && state.turn === turnId; tries++) await $.clock.sleep(50)
  for (const id of await leftRunning($)) {
    if (!earlier.includes(id)) await $.tool.call({ tool: 'TaskStop', task_id: id }).catch(ignore)
  }
}

async function carryOut($, order) {
  if (order.load !== load || !(Date.now() < order.expires)) return 'expired'
  if (order.joinsTurn === false && state.turn) return 'busy'
  switch (order.do) {
    case 'say':
      await Promise.race([say($, order), $.clock.sleep(REFUSAL_MS)])
      break
    case 'run':
      await Promise.race([run($, order), $.clock.sleep(REFUSAL_MS)])
      break
    case 'abort':
      await abort($, order.turn)
      break
    case 'end':
      turnToEnd = order.turn
      break
    case 'hold':
      if (!isHoldInForce()) heldAt = []
      hold = order
      break
    default:
      throw new Error('unknown order')
  }
  return 'done'
}

async function take($, id) {
  // Either this rename succeeds or the sender's withdrawal does, never both.
  await $.fs.rename(`${mailbox}/${id}.order`, `${mailbox}/${id}.taken`)
  const receipt = await carryOut($, JSON.parse(await $.fs.read(`${mailbox}/${id}.taken`))).then(
    (result) => ({ result }),
    (error) => ({ result: 'refused', reason: String(error?.message) }),
  )
  await writing
  await put($, `${id}.receipt`, receipt)
}

// The listener prints the mailbox's path, then the name of each order as it is left there.
async function* linesOf($, token) {
  let rest = ''
  for (;;) {
    const { text, exit } = await $.process.read({ token })
    if (exit) return
    const lines = (rest + text).split('\n')
    rest = lines.pop()
    yield* lines
  }
}

async function listen($) {
  const { token } = await $.process.open({ argv: ['/bin/sh', `${$.plugin.root}/hooks/listen.sh`], cwd: '/' })
  listener = token
  for await (const line of linesOf($, token)) {
    if (mailbox) {
      if (/^[\d-]+$/.test(line)) await take($, line).catch(ignore)
    } else {
      mailbox = line
      beat($)
      measure($).catch(ignore)
    }
  }
  if (listener === token) mailbox = null
}

// Starts afresh if the listener has been killed, or the state folder deleted.
async function keepListening($) {
  if (mailbox && (await $.fs.exists(`${mailbox}/bell`))) {
    beat($)
    return state.turn && measure($)
  }
  mailbox = null
  if (listener) await $.process.close({ token: listener }).catch(ignore)
  return listen($)
}

// The client also compacts after "prompt is too long", and to skip that one would kill the turn. It comes
// below the threshold, or as a second try with no new message.
async function mayHold($, messageCount) {
  if (!isHoldInForce() || heldAt.length >= hold.requests || heldAt.includes(messageCount)) return false
  const { breakdown } = (await $.session.usage({ breakdown: 'summary' })).context
  const threshold = Math.min(breakdown.autoCompactThreshold, hold.fromTokens ?? Infinity)
  return threshold <= breakdown.totalTokens && breakdown.totalTokens < hold.belowTokens
}

function noteInput($, e, next) {
  if (state.isStopped && ['composer', 'bridge'].includes(e.origin?.kind)) beat($, { isStopped: false })
  return next(e)
}

export function register(on) {
  on('session.start', ($, e, next) => {
    if (e.isInteractive) {
      listen($).catch(ignore)
      $.clock.every(HEARTBEAT_MS, () => void keepListening($).catch(ignore))
    }
    return next(e)
  })
  on('session.measure', ($, e, next) => {
    if (mailbox && e.changed.includes('context')) measure($).catch(ignore)
    return next(e)
  })
  on('session.stop', ($, e, next) => {
    beat($, { isStopped: true })
    return next(e)
  })
  on('prompt.submit', noteInput)
  on('command.run', noteInput)
  on('turn.start', ($, e, next) => {
    // A shell command is the user's input too, and shows only as its turn.
    if (!e.agentId) beat($, { turn: e.turnId, isStopped: state.isStopped && !e.text.startsWith('<bash-') })
    return next(e)
  })
  on('turn.complete', ($, e, next) => {
    if (!e.agentId) beat($, { turn: null })
    return next(e)
  })
  on('classic.PostToolBatch', async (_, e, next) => {
    const result = await next(e)
    const ends = !e.agent_id && state.turn && state.turn === turnToEnd
    return ends ? { ...result, preventContinuation: true, stopReason: 'Paused by sessionwatch.' } : result
  })
  on('session.compact', { trigger: 'auto' }, async ($, e, next) => {
    if (e.agentId) return next(e)
    if (await mayHold($, e.messages.length).catch(ignore)) {
      heldAt.push(e.messages.length)
      return { skip: 'sessionwatch is waiting for a save' }
    }
    heldAt = []
    return next(e)
  })
}
