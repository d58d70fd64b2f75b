// Records ctx, 5h and 7d beside the status line's record and in its shape, which bridge/record.py describes.
import { beat, heartbeat, ignore, mailbox, put } from './mailbox.js'

const WINDOWS = { five_hour: '5h', seven_day: '7d' }
// No event follows a reply in mid-turn. Asking for the figures is free, and they are written only when they move.
const IN_TURN_MS = 500

let last = null
let measuring = Promise.resolve()
let timer = null

async function compactOverride($) {
  const percent = Number(await $.env.get('CLAUDE_AUTOCOMPACT_PCT_OVERRIDE'))
  const switches = [await $.env.get('DISABLE_AUTO_COMPACT'), await $.env.get('DISABLE_COMPACT')]
  const neverCompacts = switches.some((it) => /^\s*(1|true|yes|on)\s*$/i.test(it))
  return percent > 0 && percent <= 100 && !neverCompacts ? percent : null
}

async function account($) {
  const folder = (await $.env.get('CLAUDE_CONFIG_DIR')) || `${await $.env.get('HOME')}/.claude`
  return (await $.fs.stat(folder, { resolve: true })).realPath
}

// Figures that were there when the mod loaded are no newer than the transcript.
async function lastWritten($, transcript) {
  const stat = await $.fs.stat(transcript).catch(ignore)
  return Math.min(Date.now(), stat?.mtimeMs ?? Infinity) / 1000
}

async function record($, isForced) {
  const session = await $.session.id()
  const { context, rateLimits, cost, promptCache } = await $.session.usage()
  const figures = JSON.stringify([session, context, rateLimits, cost])
  if (figures === last?.figures && !isForced) return

  const { tokens = null, window, breakdown } = (await $.session.usage({ breakdown: 'summary' })).context
  const scale = breakdown?.rawMaxTokens
  const transcript = (await $.session.info()).transcriptPath
  const now = last ? Date.now() / 1000 : await lastWritten($, transcript)
  const isSameSession = last?.session === session
  const isNewReply = isSameSession && tokens !== null && (tokens !== last.tokens || cost?.usd !== last.usd)
  const limits = JSON.stringify(rateLimits)
  last = {
    figures,
    session,
    tokens,
    limits,
    usd: cost?.usd,
    // A repeat must not look like news.
    tokensAt: isSameSession && !isNewReply && tokens === last.tokens ? last.tokensAt : now,
    limitsAt: !isNewReply && limits === last?.limits ? last.limitsAt : now,
    hasQuota: rateLimits.some(({ kind }) => kind in WINDOWS) || (last?.hasQuota ?? (isNewReply ? false : null)),
  }
  const windows = rateLimits
    .filter(({ kind }) => kind in WINDOWS)
    .map(({ kind, percentUsed, resetsAt }) => [
      WINDOWS[kind],
      { percent: percentUsed, resets_at: Date.parse(resetsAt) / 1000, at: last.limitsAt },
    ])
  // As the status line has it: a share of the auto-compact window, not of the model's.
  const percent = tokens && scale ? Math.min(100, Math.round((100 * tokens) / scale)) : null
  beat($, { window, scale, threshold: breakdown?.autoCompactThreshold })
  await put($, `../../readings/${session.replace(/[^\w-]/g, '_')}.mod.json`, {
    format: 1,
    session_id: session,
    account: await account($),
    project: await $.session.root(),
    transcript,
    window,
    is_blank: !tokens && !cost?.usd,
    has_quota: last.hasQuota,
    cache_cold_at: promptCache?.expiresAt / 1000,
    compact_override: await compactOverride($),
    task_list: await $.env.get('CLAUDE_CODE_TASK_LIST_ID'),
    ctx: { percent, tokens, at: last.tokensAt },
    ...Object.fromEntries(windows),
  })
}

// `isForced` writes even if no figure has moved: the file may be gone, or the scale changed.
export function measure($, { isForced = false } = {}) {
  if (mailbox.folder) measuring = measuring.then(() => record($, isForced)).catch(ignore)
  return measuring
}

function measureInTurn($) {
  measure($)
  if (heartbeat.turn) return
  timer?.cancel()
  timer = null
}

export function registerGauges(on) {
  on('turn.start', {}, ($, e, next) => {
    if (mailbox.isAttended) timer ??= $.clock.every(IN_TURN_MS, () => measureInTurn($))
    return next(e)
  })
  on('session.measure', ($, e, next) => {
    measure($, { isForced: true })
    return next(e)
  })
  on('classic.PostToolBatch', {}, ($, e, next) => {
    measure($)
    return next(e)
  })
  // After /clear, /resume or a compaction. The new conversation is bound a moment later.
  on('classic.SessionStart', ($, e, next) => {
    $.clock.after(IN_TURN_MS, () => void measure($))
    return next(e)
  })
}
