// Takes a sandbox through its life with Vercel's own SDK.
const assert = require('node:assert/strict')
const { Sandbox, Snapshot } = require('@vercel/sandbox')

const { VERCEL_TOKEN: token, VERCEL_TEAM_ID: teamId, VERCEL_PROJECT_ID: projectId, VERCEL_API_URL: api } = process.env
// The SDK has no setting for its server.
const simulated = (url, options) => fetch(api + String(url).replace(/^https:\/\/[^/]+(\/api)?/, ''), options)
const account = { token, teamId, projectId, fetch: simulated }

async function names(tags) {
  const found = []
  for await (const sandbox of await Sandbox.list({ ...account, tags })) found.push(sandbox.name)
  return found.sort()
}

const kept = async (sandbox) => (await sandbox.runCommand('cat', ['/tmp/deep/file'])).stdout()

async function main() {
  const first = await Sandbox.create({ ...account, name: 'first', tags: { team: 'a' }, timeout: 600_000, resources: { vcpus: 4 } })
  assert.equal(first.vcpus, 4)
  await assert.rejects(Sandbox.create({ ...account, name: 'first' }))

  await first.writeFiles([{ path: '/tmp/deep/file', content: Buffer.from('kept\n') }])
  const ran = await first.runCommand({ cmd: 'sh', args: ['-c', 'id -u; cat /tmp/deep/file >&2; exit 3'], sudo: true })
  assert.deepEqual([ran.exitCode, await ran.stdout(), await ran.stderr()], [3, '0\n', 'kept\n'])

  await first.extendTimeout(60_000)
  assert.equal(first.currentSession().timeout, 660_000)
  assert.match((await first.openInteractive()).url, /^ws:/)

  await first.stop()
  assert.equal(await kept(first), 'kept\n')
  const { snapshotId } = await first.snapshot()
  const source = { type: 'snapshot', snapshotId }
  const copies = await Promise.all(['second', 'third'].map((name) => Sandbox.create({ ...account, name, source, persistent: false })))
  assert.equal(await kept(copies[0]), 'kept\n')
  assert.deepEqual(await names(), ['first', 'second', 'third'])
  assert.deepEqual(await names({ team: 'a' }), ['first'])

  await Promise.all([first, ...copies].map((sandbox) => sandbox.delete()))
  await assert.rejects(Sandbox.get({ ...account, name: 'first' }))
  for await (const { id, status } of await Snapshot.list(account)) {
    if (status === 'created') await (await Snapshot.get({ ...account, snapshotId: id })).delete()
  }
  console.log('done')
}

main()
