version: "2"

run:
  build-tags: [full, live, privileged, soak]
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
          files: ["$all", "!$test", "!${base-path}/{cmd,internal/cli,internal/web,internal/mcp}/**"]
          deny:
            - {pkg: agentbox/internal/cli, desc: nothing below the front ends imports them}
            - {pkg: agentbox/internal/web, desc: nothing below the front ends imports them}
            - {pkg: agentbox/internal/mcp, desc: nothing below the front ends imports them}
        daemon:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,internal/cli,internal/web,internal/mcp,internal/daemon}/**"]
          deny:
            - {pkg: agentbox/internal/daemon, desc: only the front ends start the daemon}
        fleet:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,internal/cli,internal/web,internal/mcp,internal/daemon,internal/fleet}/**"]
          deny:
            - {pkg: agentbox/internal/fleet, desc: only the front ends and the daemon use the fleet}
        box:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,internal/cli,internal/web,internal/mcp,internal/daemon,internal/fleet,internal/box}/**"]
          deny:
            - {pkg: agentbox/internal/box, desc: lower layers are handed the operations that they need}
        features:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,internal/cli,internal/web,internal/mcp,internal/daemon,internal/fleet,internal/box,relay,wizard,fork}/**"]
          deny:
            - {pkg: agentbox/relay, desc: neither a leaf nor the guest imports a feature of the host}
            - {pkg: agentbox/wizard, desc: neither a leaf nor the guest imports a feature of the host}
        teleport:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,internal/cli,internal/web,internal/mcp,internal/daemon,internal/fleet,internal/box,relay,wizard,fork,teleport,internal/guest}/**"]
          deny:
            - {pkg: agentbox/teleport, desc: a leaf imports only other leaves}
            - {pkg: agentbox/fork, desc: a leaf imports only other leaves}
        guest:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{cmd,internal/guest}/**"]
          deny:
            - {pkg: agentbox/internal/guest$, desc: the host reaches the guest through the link}
        rig:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/{e2e,internal/rig,provider/providertest}/**"]
          deny:
            - {pkg: agentbox/internal/rig, desc: the rig is for tests}
        guest-imports:
          list-mode: lax
          files: ["${base-path}/internal/guest/**", "!$test"]
          deny:
            - {pkg: agentbox/provider, desc: the guest is the same on every provider}
