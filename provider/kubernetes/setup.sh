# The pod's first container. It gives a new volume the image's home, which the volume will hide, and waits for the guest.
set -e
trap exit TERM
cd /volume
[ ! -e guest/agentbox-ctl ] || exit 0
mkdir -p guest home
if [ -d /home/vscode ]; then cp -a /home/vscode/. home; fi
chmod 755 guest home
until [ -e guest/agentbox-ctl ]; do sleep 0.1; done
