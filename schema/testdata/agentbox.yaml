# Every block of the format.
x-env: &env
  VERSION: 1.10
  AGENT: 007
tasks:
  install:
    command: |
      npm ci
      echo "готово 完了"
    env:
      <<: *env
      VERSION: 2.0
    run_once: true
  seed:
    command: [sleep, 1]
    needs: [db, install]
    run_once:
      check: test -f seeded
services:
  db:
    image:
      name: postgres:17
      ports: ["5433:5432", 80]
      args: -c 'search_path=a, b'
  web:
    command: npm run dev
    needs: [seed]
    ready_when:
      port: 3000
    expose: {port: 3000, as: 80}
carry:
  - ~/.npmrc
  - ./a=/workspace/b
  - src: ~/clé
    mode: 0o600
    user: 0
    rules: [host]
replacements:
  host:
    - {from: localhost, to: "{{AGENTBOX_BOX_HOST}}"}
defaults:
  box:
    memory: 4g
