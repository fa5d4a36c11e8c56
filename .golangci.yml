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

    # Imports run one way, from the front ends down to the leaves. Each rule names the packages that
    # may import a layer; tests may import anything.
    depguard:
      rules:
        front-ends:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,cmd/agentbox/cli,cmd/agentbox/web,cmd/agentbox/mcp}/**"]
          deny:
            - {pkg: agentbox/cmd/agentbox/cli, desc: nothing below the front ends imports them}
            - {pkg: agentbox/cmd/agentbox/web, desc: nothing below the front ends imports them}
            - {pkg: agentbox/cmd/agentbox/mcp, desc: nothing below the front ends imports them}
        daemon:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,cmd/agentbox/cli,cmd/agentbox/web,cmd/agentbox/mcp,app/daemon}/**"]
          deny:
            - {pkg: agentbox/app/daemon, desc: only the front ends start the daemon}
        fleet:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,cmd/agentbox/cli,cmd/agentbox/web,cmd/agentbox/mcp,app/daemon,app/queue}/**"]
          deny:
            - {pkg: agentbox/app/queue, desc: only the front ends and the daemon use the fleet}
        box:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,cmd/agentbox/cli,cmd/agentbox/web,cmd/agentbox/mcp,app/daemon,app/queue,app/box}/**"]
          deny:
            - {pkg: agentbox/app/box, desc: lower layers are handed the operations that they need}
        features:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,cmd/agentbox/cli,cmd/agentbox/web,cmd/agentbox/mcp,app/daemon,app/queue,app/box,relay,wizard,fork}/**"]
          deny:
            - {pkg: agentbox/relay, desc: neither a leaf nor the guest imports a feature of the host}
            - {pkg: agentbox/wizard, desc: neither a leaf nor the guest imports a feature of the host}
        teleport:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,cmd/agentbox/cli,cmd/agentbox/web,cmd/agentbox/mcp,app/daemon,app/queue,app/box,relay,wizard,fork,teleport,guest}/**"]
          deny:
            - {pkg: agentbox/teleport, desc: a leaf imports only other leaves}
            - {pkg: agentbox/fork, desc: a leaf imports only other leaves}
        guest:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,guest}/**"]
          deny:
            - {pkg: agentbox/guest$, desc: the host reaches the guest through the link}
        rig:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,e2e/rig,provider/providertest}/**"]
          deny:
            - {pkg: agentbox/e2e/rig, desc: the rig is for tests}
        guest-imports:
          list-mode: lax
          files: ["${base-path}/guest/**", "!$test"]
          deny:
            - {pkg: agentbox/provider, desc: the guest is the same on every provider}
