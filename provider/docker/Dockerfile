# The default image of a box. Its tag is this file's hash, so any edit makes every user build it again.
# It keeps to what the classic builder understands, since agentbox builds it through the engine's API.
FROM node:24-bookworm-slim

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential ca-certificates curl git git-lfs less ncurses-term openssh-client procps \
      python3 python3-pip python3-venv ripgrep rsync sudo tmux \
 && rm -rf /var/lib/apt/lists/*

RUN npm install --global --no-audit --no-fund \
      @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5 \
 && if command -v corepack >/dev/null; then corepack enable; fi \
 && claude --version && codex --version && opencode --version \
 && find /root /tmp -mindepth 1 -maxdepth 1 ! -name .bashrc ! -name .profile -exec rm -rf {} +

# The base image gives uid 1000 to the user "node".
RUN userdel --remove node \
 && useradd --create-home --uid 1000 --user-group --shell /bin/bash vscode \
 && echo 'vscode ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/agentbox \
 && chmod 0440 /etc/sudoers.d/agentbox \
 && install -d -o vscode -g vscode /workspace

ENV LANG=C.UTF-8 COREPACK_ENABLE_DOWNLOAD_PROMPT=0
WORKDIR /workspace
