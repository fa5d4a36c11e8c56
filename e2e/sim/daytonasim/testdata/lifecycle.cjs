// Takes a sandbox through its life with Daytona's own SDK, and OpenSSH's client for the gateway.
const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const { writeFileSync } = require('node:fs')
const { Daytona, DaytonaNotFoundError, DaytonaConflictError } = require('@daytonaio/sdk')

const { DAYTONA_API_KEY: apiKey, DAYTONA_API_URL: apiUrl } = process.env
const daytona = new Daytona({ apiKey, apiUrl, target: 'eu', useDeprecatedPolling: true })

async function names(labels) {
  const found = []
  for await (const sandbox of daytona.list({ labels })) found.push(sandbox.name)
  return found.sort()
}

function ssh(access, command) {
  const options = ['-F', 'none', '-o', 'BatchMode=yes', '-o', 'UserKnownHostsFile=known_hosts', '-o', 'StrictHostKeyChecking=yes']
  return spawnSync('ssh', [...options, ...access.sshCommand.split(' ').slice(1), command], { encoding: 'utf8' })
}

async function main() {
  const first = await daytona.create({ name: 'first', labels: { team: 'a' } })
  assert.deepEqual([first.state, first.target, first.autoStopInterval], ['started', 'eu', 15])
  await assert.rejects(daytona.create({ name: 'first' }), DaytonaConflictError)

  await first.fs.uploadFile(Buffer.from('kept\n'), '/tmp/deep/file')
  const ran = await first.process.executeCommand('id -un; sudo -n id -u; cat /tmp/deep/file >&2; exit 3')
  assert.deepEqual([ran.exitCode, ran.result.split('\n').sort()], [3, ['', '0', 'daytona', 'kept']])

  const config = await (await fetch(`${apiUrl}/config`, { headers: { authorization: `Bearer ${apiKey}` } })).json()
  writeFileSync('known_hosts', `[${config.sshGatewayHost}]:${config.sshGatewayPort} ${config.sshGatewayHostKeys[0]}\n`)
  const revoked = await first.createSshAccess(5)
  const session = ssh(await first.createSshAccess(5), 'cat /tmp/deep/file; echo lost >&2')
  assert.equal(session.stdout, 'kept\n')
  assert.doesNotMatch(session.stderr, /lost/)
  assert.equal(ssh(revoked, 'echo in').stdout, '')

  await first.stop()
  assert.equal(first.state, 'stopped')
  await first.start()
  await first.createSnapshot('copy')
  const copies = await Promise.all(['second', 'third'].map((name) => daytona.create({ name, snapshot: 'copy', labels: { team: 'b' } })))
  assert.equal((await copies[0].process.executeCommand('cat /tmp/deep/file')).result, 'kept\n')
  assert.deepEqual(await names(), ['first', 'second', 'third'])
  assert.deepEqual(await names({ team: 'a' }), ['first'])

  await daytona.snapshot.delete(await daytona.snapshot.get('copy'))
  await Promise.all([first, ...copies].map((sandbox) => sandbox.delete()))
  await assert.rejects(daytona.get('first'), DaytonaNotFoundError)
  console.log('done')
}

main()
