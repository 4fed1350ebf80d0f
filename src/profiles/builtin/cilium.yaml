apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: cilium
spec:
  checkedVersion: Cilium chart 1.19.5
  onDelete: >-
    The pod network goes, with every Cilium network policy. Its CNI configuration stays on each node
    unless cni.uninstall was set, so no new Pod starts there.
  onOrphan: >-
    The agents are part of the install, so no new Pod gets a network, and policies and Services stop
    following changes.
  install:
    # Tetragon has CRDs in cilium.io too, so the group is not taken whole.
    selectors:
      - {app.kubernetes.io/part-of: cilium}
    objects:
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: cilium*.cilium.io}
      - {kind: ConfigMap, name: cilium-config}
      - {kind: ConfigMap, name: cilium-envoy-config}
      - {kind: ConfigMap, name: hubble-relay-config}
      - {kind: Secret, name: hubble-*-certs}
      - {group: coordination.k8s.io, kind: Lease, name: cilium-operator-resource-lock}
      - {group: coordination.k8s.io, kind: Lease, name: cilium-l2announce-*}
    keeps:
      # Other clusters of a mesh may trust it.
      - {kind: Secret, name: cilium-ca}
  preconditions:
    # A Pod has no mark, but has a CiliumEndpoint of its name.
    - name: pod-network
      objects: {group: cilium.io, kind: CiliumEndpoint}
      blocksWhen: >-
        self.metadata.namespace != installNamespace ||
        !['hubble-relay-', 'hubble-ui-', 'clustermesh-apiserver-'].exists(own, self.metadata.name.startsWith(own))
      message: its Pod is on Cilium's network
      remedy: Install another network plugin, and restart the Pod on it
    # Not an edit: an agent reads a copy of this value that is made when its Pod starts.
    - name: cni-uninstall
      objects: {kind: ConfigMap, namespace: $namespace, name: cilium-config}
      blocksWhen: "!(has(self.data) && 'cni-uninstall' in self.data && self.data['cni-uninstall'] == 'true')"
      message: it leaves Cilium's CNI configuration on the nodes, where that stops new Pods from starting
      remedy: Set the chart's cni.uninstall to true, and restart the cilium DaemonSet
