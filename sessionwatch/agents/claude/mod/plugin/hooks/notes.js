// Texts that the model reads with its next prompt, whoever sends that. They start no turn.
const notes = []

export function addNote(text) {
  notes.push(String(text))
}

export function registerNotes(on) {
  on('classic.UserPromptSubmit', async (_, e, next) => {
    const result = await next(e)
    // A prompt that another hook has blocked never reaches the model, so the notes wait for the next.
    if (!notes.length || e.agent_id || result.block !== undefined || result.preventContinuation) return result
    return { ...result, additionalContext: [...(result.additionalContext ?? []), ...notes.splice(0)] }
  })
}
