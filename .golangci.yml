version: "2"

run:
  build-tags: [e2e, full, live, privileged, soak]
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - godox
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of `(.*\.)?Close` is not checked|Error return value of `fmt\.Fprint'

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports run one way, down the layers in docs/architecture.md. Tests may import anything.
    depguard:
      rules:
        # Each of these rules lists the only folders that may import a layer.
        e2e:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,provider/providertest}/**"]
          deny:
            - {pkg: agentbox/e2e, desc: only tests use the rig}
        cmd:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd}/**"]
          deny:
            - {pkg: agentbox/cmd, desc: nothing imports a front end}
        daemon:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd}/**"]
          deny:
            - {pkg: agentbox/app/daemon, desc: only the command line starts the daemon}
        app:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd,app/daemon}/**"]
          deny:
            - {pkg: agentbox/app$, desc: app is the API of the front ends}
        queue:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd,app/daemon}/**", "!${base-path}/app/*.go"]
          deny:
            - {pkg: agentbox/app/queue, desc: queue is above box}
        box:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd,app}/**"]
          deny:
            - {pkg: agentbox/app/box, desc: lower layers emit events or take functions}
        guest:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd/agentbox-guest,guest}/**", "!${base-path}/cmd/agentbox/main.go"]
          deny:
            - {pkg: agentbox/guest, desc: the host reaches the guest through the link}
        relay:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd,app,relay}/**"]
          deny:
            - {pkg: agentbox/relay, desc: the relay is above teleport}
        relay-handlers:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,app/daemon,relay/*}/**"]
          deny:
            - {pkg: agentbox/relay/, desc: the daemon mounts the relay's handlers}
        wizard:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd,app}/**"]
          deny:
            - {pkg: agentbox/wizard, desc: only app runs the wizard}
        fork:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd,app,guest}/**"]
          deny:
            - {pkg: agentbox/fork, desc: fork is above teleport}
        teleport:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd,app,relay,teleport}/**"]
          deny:
            - {pkg: agentbox/teleport, desc: teleport is the host's half and guest/workspace the box's}
        provider:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,cmd,app,relay,teleport,provider}/**"]
          deny:
            - {pkg: agentbox/provider, desc: the guest and internal are the same on every provider}
        provider-table:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,app/box/providers,provider}/**"]
          deny:
            - {pkg: agentbox/provider/, desc: a provider is named only in the table}
        # Each of these rules lists what one folder may not import.
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: agentbox/schema, desc: internal imports nothing outside itself}
        guest-state:
          list-mode: lax
          files: ["${base-path}/guest/**", "!$test"]
          deny:
            - {pkg: agentbox/internal/store, desc: the store is the host's}
