# shellcheck shell=bash
# Sourced by kubernetes.sh: writes the cluster's configuration into the current folder.

# One throw-away certificate is the CA, every server's certificate and the admin's identity.
openssl req -x509 -newkey rsa:2048 -nodes -days 30 -keyout lab.key -out lab.crt \
  -subj /O=system:masters/CN=admin -addext "subjectAltName=IP:127.0.0.1,IP:$NODE_IP,IP:${SERVICE_NET%.*}.1" 2>/dev/null

cat >kubeconfig <<YAML
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:6443", certificate-authority: lab.crt}}]
users: [{name: admin, user: {client-certificate: lab.crt, client-key: lab.key}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
current-context: lab
YAML

cat >containerd.toml <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/busybox:lab"
  restrict_oom_score_adj = true # never ask for a negative score: that needs CAP_SYS_RESOURCE
  disable_apparmor = true
  cni = {bin_dir = "$DEB/usr/lib/cni", conf_dir = "$PWD/cni/runc"}
TOML

# A RuntimeClass handler whose pods take their addresses from a range of their own.
add_handler() { # NAME FIRST_HOST LAST_HOST
  cat >>containerd.toml <<TOML
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.$1]
  runtime_type = "io.containerd.runc.v2"
  cni_conf_dir = "$PWD/cni/$1"
TOML
  mkdir -p "cni/$1"
  cat >"cni/$1/10-lab.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "$1", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "$POD_NET", "gateway": "$NODE_IP",
           "rangeStart": "${NODE_IP%.*}.$2", "rangeEnd": "${NODE_IP%.*}.$3"}}]}
JSON
}
add_handler runc 2 249
# With only two addresses, the next two pods have to reuse those of the last two.
add_handler two-addresses-native 250 251
add_handler two-addresses-classic 252 253

cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
tlsCertFile: $PWD/lab.crt
tlsPrivateKeyFile: $PWD/lab.key
authentication: {x509: {clientCAFile: $PWD/lab.crt}}
# An image that is collected cannot be pulled again, however full the disk is.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
YAML
