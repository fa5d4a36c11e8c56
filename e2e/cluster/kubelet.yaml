apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/cri/containerd.sock
authentication: {x509: {clientCAFile: cert.pem}}
tlsCertFile: cert.pem
tlsPrivateKeyFile: key.pem
protectKernelDefaults: true
makeIPTablesUtilChains: false
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
volumePluginDir: /var/lib/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
