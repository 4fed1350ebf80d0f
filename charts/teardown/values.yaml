image:
  # No image is published. This is the name that `make image` gives it: load that into your nodes,
  # or push it to a registry of yours and set the name here.
  repository: localhost/teardown
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:..., and then the tag is not used.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads; any others stand by.
replicas: 1
# How long a leader that stops answering keeps the Lease.
leaseDuration: 15s
# The most calls to the API server in flight at once.
concurrency: 64
# The most that all backups together may take in etcd, whose own quota is 2 GiB by default.
backupLimitMiB: 256

log:
  level: info
  format: json

# Where /metrics, /healthz and /readyz are served. On an IPv6 cluster, set the host to "[::]".
# The operator is not root, so the port must be 1024 or higher.
listen:
  host: 0.0.0.0
  port: 8080

# Memory grows with the number of objects in the cluster, so no limit suits everyone.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}

# These two need the Prometheus Operator's CRDs. The labels are those that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

networkPolicy:
  enabled: false
  # Who may read the metrics, as NetworkPolicy peers. Empty means nobody.
  metricsFrom: []
  # The operator calls nothing but the API server. Empty peers mean any address, on these ports.
  apiServer:
    to: []
    ports: [443, 6443]
