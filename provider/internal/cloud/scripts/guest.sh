# Puts an uploaded guest in place. Arguments: the upload, the guest's path, its hash, and the file for that.
trap 'rm -f "$1" "$2.new"' EXIT
gzip -dc "$1" >"$2.new"
chmod 0555 "$2.new"
rm -f "$4"
mv -f "$2.new" "$2"
echo "$3" >"$4"
