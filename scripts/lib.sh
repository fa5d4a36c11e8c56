# Shared by the scripts in this folder, which all run from the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PATH:/usr/sbin:/sbin
# As the program is built. So it, the linters and the tests share one compilation of each package.
export CGO_ENABLED=${CGO_ENABLED:-0} GOFLAGS="$(go env GOFLAGS 2>/dev/null) -trimpath"

say() { echo "==> $*" >&2; }
die() { echo "${0##*/}: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
is_root() { [ "$(id -u)" = 0 ]; }
as_root() { if is_root; then "$@"; else sudo "$@"; fi; }

# What outlasts a run. e2e/rig names the same folder.
if [ -z "${AGENTBOX_RIG_DIR:-}" ]; then
  AGENTBOX_RIG_DIR=/var/tmp/agentbox-rig$(is_root || echo "-$(id -u)")
  mkdir -p "$AGENTBOX_RIG_DIR"
  [ -O "$AGENTBOX_RIG_DIR" ] || die "$AGENTBOX_RIG_DIR is someone else's: set AGENTBOX_RIG_DIR to a folder of yours"
fi
export AGENTBOX_RIG_DIR

# need PROGRAM[:PACKAGE]...: install the Debian packages of those programs that are missing.
need() {
  local entry missing=()
  for entry; do have "${entry%:*}" || missing+=("${entry#*:}"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  have apt-get || die "install these and try again: ${missing[*]}"
  say "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq || say "Some package lists did not update; trying with the others"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# conda_forge FOLDER [FLAG...] PACKAGE: install a program of which Debian has no package.
conda_forge() {
  have micromamba || die "${*: -1} is installed with micromamba, which is not on the PATH: see https://mamba.readthedocs.io"
  say "Installing with micromamba, into $1: ${*: -1}"
  micromamba create -q -y --override-channels -c conda-forge -p "$@"
}
