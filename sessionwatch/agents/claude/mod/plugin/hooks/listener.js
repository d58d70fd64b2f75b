// Keeps listen.sh running, which makes the mailbox and announces each order that is left there.
import { measure } from './gauges.js'
import { beat, ignore, mailbox } from './mailbox.js'
import { take } from './orders.js'

const HEARTBEAT_MS = 15000

let listener = null

// The listener prints the mailbox's path, then the name of each order.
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
    if (mailbox.folder) {
      if (/^[\d-]+$/.test(line)) await take($, line).catch(ignore)
    } else {
      mailbox.folder = line
      beat($)
      measure($, { isForced: true })
    }
  }
  if (listener === token) mailbox.folder = null
}

// Starts afresh if the listener has been killed, or the state folder deleted.
async function keepListening($) {
  if (mailbox.folder && (await $.fs.exists(`${mailbox.folder}/bell`))) {
    beat($)
    return measure($)
  }
  mailbox.folder = null
  if (listener) await $.process.close({ token: listener }).catch(ignore)
  return listen($)
}

async function start($, isInteractive) {
  // An editor's panel is not interactive, but has a person at it.
  mailbox.isAttended = isInteractive || (await $.process.hookEnv()).CLAUDE_CODE_SESSION_ATTENDED === '1'
  if (!mailbox.isAttended) return
  listen($).catch(ignore)
  $.clock.every(HEARTBEAT_MS, () => void keepListening($).catch(ignore))
}

export function registerListener(on) {
  on('session.start', async ($, e, next) => {
    await start($, e.isInteractive).catch(ignore)
    return next(e)
  })
}
