package schema

import "strings"

// unsupportedSettings are the settings of madarco/agentbox that a file may set, with no effect.
// A field of Settings with the same key takes precedence.
func unsupportedSettings() []string {
	return strings.Fields(`
		attach.cmuxStatus attach.openIn autopause.maxRunningBoxes
		box.autoApproveHostActions box.autoApproveSafeHostActions box.bundleDepth box.claudeInstall box.daytonaClass
		box.daytonaRegion box.daytonaTimeoutMs box.daytonaVmBaseImage box.defaultCheckpointDaytona
		box.defaultCheckpointDigitalocean box.defaultCheckpointDocker box.defaultCheckpointE2b box.defaultCheckpointHetzner
		box.defaultCheckpointRemoteDocker box.defaultCheckpointVercel box.digitaloceanProject box.digitaloceanRegion
		box.disk box.dockerCacheShared box.hetznerLocation box.hostSnapshot box.imageDaytona box.imageDigitalocean
		box.imageDocker box.imageE2b box.imageHetzner box.imageRemoteDocker box.imageVercel box.inbound
		box.isolateClaudeConfig box.isolateCodexConfig box.isolateOpencodeConfig box.pidsLimit box.remoteDockerHost
		box.resyncOnStart box.sizeDaytona box.sizeDigitalocean box.sizeDocker box.sizeE2b box.sizeHetzner
		box.sizeRemoteDocker box.sizeVercel box.vercelNetworkPolicy box.vercelTimeoutMs box.vnc box.withEnv
		box.withPlaywright browser.default checkpoint.maxLayers claude.sessionName code.autoTerminals code.ide
		code.timeoutMs code.wait codex.sessionName engine.kind maintenance.pruneProjectConfigs
		maintenance.pruneProjectConfigsEvery opencode.sessionName portless.enabled portless.stateDir queue.enabled
		queue.idleGraceSeconds queue.maxWorking queue.openIn relay.port shell.login shell.tmux
		shell.user update.check vnc.containerPort
	`)
}
