// Gives the model what sessionwatch-hook has to say: an undo that it has not heard of, or a gauge that has changed colour.
// It is asked at each prompt, and in a turn only when a gauge has moved. If the program is gone, nothing is said.
import { measure, roundedGauges } from './gauges.js'
import { ignore, mailbox } from './mailbox.js'

const TIMEOUT_MS = 5000
const PROMPT_TAIL = 2000 // enough to see whether the prompt already ends with the news

let askedAt = null // the gauges when it was last asked

async function outputOf($, token) {
  let output = ''
  for (;;) {
    const { text, exit } = await $.process.read({ token })
    output += text ?? ''
    if (exit) return output
  }
}

// The program's path lies with the mod's own files, which only `setup` writes.
async function ask($, e) {
  askedAt = roundedGauges()
  const { hook } = JSON.parse(await $.fs.read(`${$.plugin.root}/commands.json`))
  const { hook_event_name, session_id, cwd } = e
  const payload = JSON.stringify({ hook_event_name, session_id, cwd, prompt: e.prompt?.slice(-PROMPT_TAIL) })
  const { token } = await $.process.open({ argv: [hook, '--from-mod', payload], cwd: '/' })
  const output = await Promise.race([outputOf($, token), $.clock.sleep(TIMEOUT_MS)])
  $.process.close({ token }).catch(ignore)
  return JSON.parse(output).hookSpecificOutput.additionalContext
}

async function withNotes($, e, next) {
  const result = await next(e)
  // What another hook has blocked never reaches the model, so the notes wait.
  if (!mailbox.isAttended || e.agent_id || result.block !== undefined || result.preventContinuation) return result
  await measure($)
  if (e.hook_event_name !== 'UserPromptSubmit' && askedAt === roundedGauges()) return result
  const note = await ask($, e).catch(ignore)
  return note ? { ...result, additionalContext: [...(result.additionalContext ?? []), note] } : result
}

export function registerNotes(on) {
  on('classic.UserPromptSubmit', withNotes)
  on('classic.PostToolBatch', {}, withNotes)
}
