# Names the machine's architecture, and takes the guest for it: a line with its size, and then gzip.
set -eo pipefail
mkdir -p /volume/guest
cd /volume/guest
uname -m
read -r size
head -c "$size" | gzip -d >arriving
chmod 755 arriving
sync arriving
echo stored
mv arriving agentbox-ctl
