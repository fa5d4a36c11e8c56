# Tries the API server's Service and the kubelet of the node $0, and names each that answers. Then it prints resolv.conf.
try() {
  if read -r -t 1 _ < <(: <>"/dev/tcp/$1/$2" && echo); then echo "reached $1 $2"; fi
  kill $!
} 2>/dev/null
try "$KUBERNETES_SERVICE_HOST" "$KUBERNETES_SERVICE_PORT" &
try "$0" 10250 &
wait
echo "$(</etc/resolv.conf)"
