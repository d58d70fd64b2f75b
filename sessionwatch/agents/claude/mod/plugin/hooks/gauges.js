// Records ctx, 5h and 7d beside the status line's record and in its shape, which bridge/record.py describes.
import { beat, heartbeat, ignore, mailbox, replace } from './mailbox.js'

const WINDOWS = { five_hour: '5h', seven_day: '7d' }
// No event marks the end of a reply in mid-turn. Asking is free, and the figures are written only when they move.
const IN_TURN_MS = 500

let last = null
let setting = null
let written = null // the figures in the file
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

// What is slow to ask for and seldom changes. `context` comes with it, so that the two agree.
async function readSetting($) {
  const [{ context }, { transcriptPath }, project, folder, override, list] = await Promise.all([
    $.session.usage({ breakdown: 'summary' }),
    $.session.info(),
    $.session.root(),
    account($),
    compactOverride($),
    $.env.get('CLAUDE_CODE_TASK_LIST_ID'),
  ])
  const fields = { account: folder, project, transcript: transcriptPath, compact_override: override, task_list: list }
  return { context, fields }
}

// The reading that follows `last`. A repeat keeps its time, so that it does not look like news.
function nextReading(session, { context, rateLimits, cost, promptCache }, at) {
  const tokens = context.tokens ?? null
  const isSameSession = last?.session === session
  const isNewReply = isSameSession && tokens !== null && (tokens !== last.tokens || cost?.usd !== last.usd)
  const limits = rateLimits.filter(({ kind }) => kind in WINDOWS)
  return {
    session,
    tokens,
    limits,
    usd: cost?.usd,
    coldAt: promptCache?.expiresAt / 1000,
    tokensAt: isSameSession && !isNewReply && tokens === last.tokens ? last.tokensAt : at,
    limitsAt: !isNewReply && JSON.stringify(limits) === JSON.stringify(last?.limits) ? last.limitsAt : at,
    hasQuota: limits.length > 0 || (last?.hasQuota ?? (isNewReply ? false : null)),
    hasReplied: isNewReply || (isSameSession && last.hasReplied),
  }
}

function write($, { session, tokens, limits, ...reading }, { context, fields }) {
  const scale = context.breakdown?.rawMaxTokens
  // As the status line has it: a share of the auto-compact window, not of the model's.
  const percent = tokens && scale ? Math.min(100, Math.round((100 * tokens) / scale)) : null
  const windows = limits.map(({ kind, percentUsed, resetsAt }) => [
    WINDOWS[kind],
    { percent: percentUsed, resets_at: Date.parse(resetsAt) / 1000, at: reading.limitsAt },
  ])
  return replace($, `${mailbox.folder}/../../readings/${session.replace(/[^\w-]/g, '_')}.mod.json`, {
    format: 1,
    session_id: session,
    ...fields,
    window: context.window,
    is_blank: !tokens && !reading.usd,
    has_quota: reading.hasQuota,
    cache_cold_at: reading.coldAt,
    ctx: { percent, tokens, at: reading.tokensAt },
    ...Object.fromEntries(windows),
  })
}

async function record($, isForced) {
  const askedAt = Date.now() / 1000
  const [session, usage] = await Promise.all([$.session.id(), $.session.usage()])
  const figures = JSON.stringify([session, usage.context, usage.rateLimits, usage.cost, usage.promptCache?.expiresAt])
  if (figures === written && !isForced) return

  // The scale settles with a conversation's first reply. From then on a figure need not wait for it.
  const isSettled = last?.session === session && last.hasReplied && usage.context.window === setting.context.window
  if (isSettled && !isForced) {
    last = nextReading(session, usage, askedAt)
    $.clock.after(IN_TURN_MS, () => void measure($, { isForced: true }))
    await write($, last, setting)
    written = figures
    return
  }
  setting = await readSetting($)
  const { context, fields } = setting
  last = nextReading(session, { ...usage, context }, last ? askedAt : await lastWritten($, fields.transcript))
  const { rawMaxTokens: scale, autoCompactThreshold: threshold } = context.breakdown ?? {}
  beat($, { window: context.window, scale, threshold })
  await write($, last, setting)
  written = figures
}

// `isForced` reads everything, and writes even if no figure has moved: the file may be gone, or the scale changed.
export function measure($, { isForced = false } = {}) {
  if (mailbox.folder) measuring = measuring.then(() => record($, isForced)).catch(ignore)
  return measuring
}

// It changes only when a gauge has moved by about a percent.
export function roundedGauges() {
  const scale = setting?.context.breakdown?.rawMaxTokens
  const percents = [(100 * last?.tokens) / scale, ...(last?.limits ?? []).map(({ percentUsed }) => percentUsed)]
  return percents.map(Math.round).join()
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
    if (!e.agentId) measure($, { isForced: true }) // the scale may have been changed since the last turn
    return next(e)
  })
  on('session.measure', ($, e, next) => {
    measure($)
    return next(e)
  })
  on('tool.check', {}, ($, e, next) => {
    measure($)
    return next(e)
  })
  // After /clear, /resume or a compaction. The new conversation is bound a moment later.
  on('classic.SessionStart', ($, e, next) => {
    $.clock.after(IN_TURN_MS, () => void measure($))
    return next(e)
  })
}
