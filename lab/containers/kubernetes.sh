# shellcheck shell=bash
# Sourced by boot.sh: starts a one-node cluster and waits until it can run a pod.
# shellcheck source=lab/containers/kubernetes-config.sh
source "$HERE/kubernetes-config.sh"

# The kubelet insists on six machine-wide sysctls: it gets plain files that already hold them.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  name=${setting%=*}
  echo "${setting#*=}" >"${name##*/}"
  mount --bind "${name##*/}" "/proc/sys/$name"
done
mount --bind /dev/null /dev/kmsg # the kubelet would follow the machine's kernel log
mount --make-rshared /           # the kubelet needs this; the link to the machine's mounts is already cut
ip route add "$SERVICE_NET" dev cni0

daemon containerd --config containerd.toml
daemon etcd --data-dir /var/lib/etcd --listen-peer-urls http://127.0.0.1:2380 \
  --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
# With no default route the API server and the kubelet cannot guess their address.
daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" \
  --service-cluster-ip-range "$SERVICE_NET" --authorization-mode RBAC \
  --tls-cert-file lab.crt --tls-private-key-file lab.key --client-ca-file lab.crt \
  --kubelet-client-certificate lab.crt --kubelet-client-key lab.key --kubelet-preferred-address-types InternalIP \
  --service-account-issuer https://kubernetes.default.svc \
  --service-account-key-file lab.key --service-account-signing-key-file lab.key
wait_for 60 containerd test -S /run/containerd/containerd.sock
ctr -n k8s.io images import "$IMAGES/busybox.tar"
wait_for 120 "the API server" kubectl get --raw /readyz

daemon kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
  --root-ca-file lab.crt --service-account-private-key-file lab.key \
  --flex-volume-plugin-dir /var/lib/kubelet/volume-plugins
daemon kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
daemon kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip "$NODE_IP" --v 2

node_is_usable() {
  local ready_and_taints='jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}'
  [[ $(kubectl get node lab -o "$ready_and_taints") == True ]] && kubectl get serviceaccount default
}
wait_for 120 "a ready node" node_is_usable
