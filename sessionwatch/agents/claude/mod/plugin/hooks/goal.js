// Clears a /goal. That command waits for the turn's end, which the goal itself would keep putting off.

let isClearing = false

export async function clearGoal($) {
  isClearing = true
  try {
    await $.command.run({ command: 'goal', args: 'clear' })
  } finally {
    isClearing = false
  }
}

export function registerGoal(on) {
  on('classic.Stop', async (_, e, next) => {
    const result = await next(e)
    return isClearing ? { ...result, block: undefined } : result
  })
  // The user's Escape drops the waiting command.
  on('session.stop', {}, (_, e, next) => {
    isClearing = false
    return next(e)
  })
}
