// The mod's entry. It carries out what sessionwatch asks and reports what it sees; the decisions are sessionwatch's.
// The client takes one hook for an event with no matcher, so a file that shares an event passes the matcher `{}`.
import { registerCompaction } from './compaction.js'
import { registerDialogs } from './dialogs.js'
import { registerGauges } from './gauges.js'
import { registerGoal } from './goal.js'
import { registerLimitMenu } from './limit-menu.js'
import { registerListener } from './listener.js'
import { registerNotes } from './notes.js'
import { registerTurns } from './turns.js'
import { registerWebDialogs } from './web-dialogs.js'

export function register(on) {
  registerListener(on)
  registerTurns(on)
  registerGauges(on)
  registerCompaction(on)
  registerNotes(on)
  registerDialogs(on)
  registerWebDialogs(on)
  registerLimitMenu(on)
  registerGoal(on)
}
