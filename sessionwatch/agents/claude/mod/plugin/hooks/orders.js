// Takes one order from the mailbox, carries it out at most once, and leaves a receipt.
import { holdCompaction } from './compaction.js'
import { declineDialogs } from './dialogs.js'
import { clearGoal } from './goal.js'
import { closeLimitMenu } from './limit-menu.js'
import { heartbeat, mailbox, put } from './mailbox.js'
import { abortTurn, endTurn } from './turns.js'

// A prompt or command that the client has not refused by then is in its queue.
const REFUSAL_MS = 400

async function say($, { text, joinsTurn }) {
  const { drop } = await $.prompt.submit({ text, asUser: true, wait: !joinsTurn })
  if (drop !== undefined) throw new Error(drop)
}

// The list lies with the mod's own files, so that whatever can write an order cannot also allow it.
async function run($, { command, args }) {
  const { commands } = JSON.parse(await $.fs.read(`${$.plugin.root}/commands.json`))
  if (!commands.includes(command)) throw new Error('not allowed')
  await $.command.run({ command, args })
}

async function carryOut($, order) {
  if (order.load !== heartbeat.load || !(Date.now() < order.expires)) return { result: 'expired' }
  if (order.joinsTurn === false && heartbeat.turn) return { result: 'busy' }
  switch (order.do) {
    case 'say':
      await Promise.race([say($, order), $.clock.sleep(REFUSAL_MS)])
      break
    case 'run':
      await Promise.race([run($, order), $.clock.sleep(REFUSAL_MS)])
      break
    case 'clear-goal':
      await Promise.race([clearGoal($), $.clock.sleep(REFUSAL_MS)])
      break
    case 'abort':
      await abortTurn($, order.turn)
      break
    case 'end':
      endTurn(order.turn)
      break
    case 'hold':
      holdCompaction(order)
      break
    case 'close-menu':
      closeLimitMenu()
      break
    case 'decline':
      return { result: 'done', declined: declineDialogs($, order) }
    default:
      throw new Error('unknown order')
  }
  return { result: 'done' }
}

export async function take($, id) {
  const path = `${mailbox.folder}/${id}`
  // Either this rename succeeds or the sender's withdrawal does, never both.
  await $.fs.rename(`${path}.order`, `${path}.taken`)
  const order = JSON.parse(await $.fs.read(`${path}.taken`))
  const receipt = await carryOut($, order).catch((error) => ({ result: 'refused', reason: String(error?.message) }))
  await put($, `${id}.receipt`, receipt)
}
