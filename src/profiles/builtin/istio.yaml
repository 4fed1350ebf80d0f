apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: istio
spec:
  checkedVersion: Istio after 1.31.0-rc.0
  onDelete: >-
    All routing, authorization and mutual TLS rules go. Proxies that remain get no configuration or
    certificates.
  onOrphan: >-
    Proxies that remain get no configuration or certificates, and stop working when theirs expire.
  install:
    apiGroups: [networking.istio.io, security.istio.io, telemetry.istio.io, extensions.istio.io]
    # Not part-of alone, which gateways, ztunnel and the CNI agent have in any namespace.
    selectors:
      - {app.kubernetes.io/part-of: istio, app.kubernetes.io/name: istiod}
      - {app.kubernetes.io/part-of: istio, app.kubernetes.io/name: istio-reader}
    objects:
      - {kind: ConfigMap, name: istio-leader}
      - {kind: ConfigMap, name: istio-*-leader}
      - {kind: ConfigMap, name: istio-*-election}
      - {kind: ConfigMap, name: istio-ip-autoallocate}
      - {kind: ConfigMap, name: istio-node-untaint}
      - {kind: ConfigMap, labels: {istio.io/config: "true"}}
      - {group: coordination.k8s.io, kind: Lease, name: istio-*}
    keeps:
      # The key of the mesh's certificate authority.
      - {kind: Secret, name: istio-ca-secret}
      - {kind: Secret, name: cacerts}
  preconditions:
    # Not a test of containers, since the proxy may be an init container.
    - name: sidecars
      objects: {kind: Pod, labels: {service.istio.io/canonical-name: "*"}}
      blocksWhen: "!goes && has(self.metadata.annotations) && 'sidecar.istio.io/status' in self.metadata.annotations"
      message: it has an Istio proxy
      remedy: >-
        Remove the labels istio-injection, istio.io/rev and sidecar.istio.io/inject from its namespace and
        template, then restart it. If it is a gateway, uninstall it
    # No label marks these, since a namespace can enrol them.
    - name: ambient
      objects: {kind: Pod}
      blocksWhen: >-
        has(self.metadata.annotations) && 'ambient.istio.io/redirection' in self.metadata.annotations &&
        self.metadata.annotations['ambient.istio.io/redirection'] in ['enabled', 'pending']
      message: it sends its traffic through ztunnel
      remedy: Remove the label istio.io/dataplane-mode from it and its namespace, while the CNI agent runs
    - name: gateways
      objects: {kind: Pod, labels: {gateway.istio.io/managed: "*"}}
      blocksWhen: "!goes"
      message: it is a gateway or waypoint that istiod configures
      remedy: Delete its Gateway, or move that to another class
