// The files of this client's mailbox, and the heartbeat that tells sessionwatch the mod's state.

// `folder` is null until the listener has made it. `isAttended` is false in `claude -p` and under the SDK.
export const mailbox = { folder: null, isAttended: false, writing: Promise.resolve() }

export const heartbeat = {
  protocol: 1, // changes only if an earlier sessionwatch could no longer use the mod
  revision: 2, // grows when the mod learns something new
  load: crypto.randomUUID(), // an order names it, so that none outlives a reload or a restart
  loadedAt: Date.now(),
  turn: null,
  isStopped: false,
}

export function ignore() {}

// Writes are atomic and keep their order. One that fails, as on a full disk, is dropped.
export function put($, name, content) {
  const path = `${mailbox.folder}/${name}`
  if (mailbox.folder) mailbox.writing = mailbox.writing.then(() => replace($, path, content)).catch(ignore)
  return mailbox.writing
}

// The draft stays in the mailbox, where it wakes no monitor.
export async function replace($, path, content) {
  const draft = `${mailbox.folder}/${path.split('/').pop()}.tmp`
  await $.fs.write(draft, JSON.stringify(content))
  await $.fs.rename(draft, path)
}

export function beat($, changes) {
  Object.assign(heartbeat, changes)
  return put($, 'heartbeat', heartbeat)
}

// A lease is a file that sessionwatch keeps renewing. Null if it is missing, broken or has run out.
export async function readLease($, name) {
  try {
    const lease = mailbox.folder && JSON.parse(await $.fs.read(`${mailbox.folder}/${name}`))
    return Date.now() < lease?.until ? lease : null
  } catch {
    return null
  }
}
