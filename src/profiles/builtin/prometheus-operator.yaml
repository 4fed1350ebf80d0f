apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: prometheus-operator
spec:
  checkedVersion: Prometheus Operator 0.93.0, kube-prometheus-stack 88.5.3
  onDelete: >-
    Every Prometheus, Alertmanager and ThanosRuler stops, so alerts stop too. Their volume claims stay
    unless persistentVolumeClaimRetentionPolicy says to delete them.
  onOrphan: >-
    Prometheus and Alertmanager keep running on their last configuration. Every chart that ships a
    ServiceMonitor or a PrometheusRule fails to upgrade once the CRDs are gone.
  install:
    apiGroups: [monitoring.coreos.com]
    # The operator alone: the rest of kube-prometheus-stack is reached by its Helm release.
    selectors:
      - {app.kubernetes.io/name: prometheus-operator}
      - {app.kubernetes.io/name: prometheus-operator-admission-webhook}
      - {app.kubernetes.io/name: "*-prometheus-operator", app.kubernetes.io/component: prometheus-operator}
      - {app.kubernetes.io/name: "*-prometheus-operator", app.kubernetes.io/component: prometheus-operator-webhook}
    objects:
      # A hook makes it, under a name that may be cut short.
      - {kind: Secret, name: "*kube-prom*-admission"}
  finalizers: [monitoring.coreos.com/status-cleanup]
  kinds:
    - match: {group: monitoring.coreos.com}
      cleanupWhen: []
      restoreStatus: []
