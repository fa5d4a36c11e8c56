# Deletes files from the copy of a machine. Arguments: the uploaded list of them, and the guest's path.
exec <"$1"
rm "$1"
gzip -dc | "$2" scrub
sync
# This takes their content off the disk too, where the disk allows it.
PATH=$PATH:/usr/sbin:/sbin fstrim --all >/dev/null 2>&1 || true
echo "agentbox-scrubbed: all"
