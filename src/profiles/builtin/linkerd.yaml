apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: linkerd
spec:
  checkedVersion: Linkerd after edge-26.8.3
  onDelete: >-
    Service profiles, routes and authorization policies go, and so does the identity issuer's key.
    Proxies that remain lose service discovery and certificates.
  onOrphan: Proxies that remain lose service discovery and certificates.
  install:
    # Exact groups: multicluster.linkerd.io is an extension's.
    apiGroups: [linkerd.io, policy.linkerd.io, workload.linkerd.io]
    # Every meshed Pod has this label too, though its workload normally does not.
    selectors:
      - {linkerd.io/control-plane-ns: $namespace}
    namespaceLabels: [linkerd.io/is-control-plane, linkerd.io/control-plane-ns, config.linkerd.io/admission-webhooks]
  preconditions:
    - name: proxies
      objects: {kind: Pod, labels: {linkerd.io/control-plane-ns: $namespace}}
      blocksWhen: self.metadata.namespace != installNamespace
      message: it has a Linkerd proxy
      remedy: Remove the annotation linkerd.io/inject from its template and namespace, then restart it
    - name: extensions
      objects: {kind: Namespace, labels: {linkerd.io/extension: "*"}}
      blocksWhen: "true"
      message: it holds a Linkerd extension
      remedy: Uninstall the extension first. If it is gone already, remove the label linkerd.io/extension
