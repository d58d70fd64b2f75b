// The menu that the client opens at a usage limit outlives the reset, and prompts wait behind it.
// During a run it stays shut, and one that is already open can be closed. No option is ever chosen.
import { keepQuiet } from './dialogs.js'
import { beat, readLease } from './mailbox.js'

const SHUT = { text: 'This menu stays shut while autopilot runs.', isTextDisplayOnly: true }

let close = null

export function closeLimitMenu() {
  if (!close) return
  keepQuiet()
  close(SHUT)
}

export function registerLimitMenu(on) {
  on('command.run', { command: 'rate-limit-options' }, async ($, e, next) => {
    if (await readLease($, 'run')) return SHUT
    const closed = new Promise((resolve) => (close = resolve))
    beat($, { isMenuOpen: true })
    // The menu is inside next(e), and returning first closes it.
    return Promise.race([next(e), closed]).finally(() => {
      close = null
      beat($, { isMenuOpen: false })
    })
  })
}
