# The first process of the test cluster. When it ends, so does each process and mount in its namespaces.
mount -t tmpfs tmpfs /run
mkdir /run/state
mount --no-canonicalize --bind . /run/state
cd /run/state/data
mkdir lib log && mkdir -m 1777 tmp
mount --bind lib /var/lib && mount --bind log /var/log && mount --bind tmp /tmp
mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r _ path type options _; do
  mkdir "$path" && mount -t "$type" -o "$options" cgroup "$path"
done <cgroup.mounts

# The kubelet cannot change the machine's tunables, and is shown the values that it insists on.
mount --bind /proc/sys /proc/sys && mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
for tunable in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  shown=$(mktemp -p /run)
  echo "${tunable#*=}" >"$shown"
  mount --bind "$shown" "/proc/sys/${tunable%=*}"
done
mount --make-rshared /

hostname test-node
ip link set lo up
ip link add cni0 address 02:00:00:00:00:01 type bridge
ip address add 10.244.0.1/24 dev cni0
ip link set cni0 up

PATH=/run/state/tools/bin:$PATH
start() { "$@" >"../logs/$1.log" 2>&1 & }
etcd=http://127.0.0.1:2379 alone=(--kubeconfig kubeconfig --leader-elect=false --secure-port 0)
start containerd --config containerd.toml --address /run/cri/containerd.sock --root "$PWD/containerd" --state /run/cri/state
start etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls $etcd --advertise-client-urls $etcd
start kube-apiserver --etcd-servers $etcd --advertise-address 10.244.0.1 --service-cluster-ip-range 10.96.0.0/24 \
  --authorization-mode RBAC --tls-cert-file cert.pem --tls-private-key-file key.pem --client-ca-file cert.pem \
  --kubelet-client-certificate cert.pem --kubelet-client-key key.pem --kubelet-preferred-address-types InternalIP \
  --service-account-issuer https://kubernetes.default.svc --service-account-key-file key.pem --service-account-signing-key-file key.pem
until kubectl --kubeconfig kubeconfig --cache-dir /run/kube get --raw /readyz >/dev/null 2>&1; do sleep 0.2; done
start kube-controller-manager "${alone[@]}" --root-ca-file cert.pem --service-account-private-key-file key.pem \
  --enable-hostpath-provisioner --flex-volume-plugin-dir /var/lib/volume-plugins
start kube-scheduler "${alone[@]}"
start kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip 10.244.0.1
wait -n
