apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: calico
spec:
  checkedVersion: the Tigera operator of 2026-08-21
  onDelete: >-
    The pod network goes, with every Calico network policy and the record of which addresses are in
    use. No Pod can start or stop cleanly until another network plugin is installed.
  onOrphan: Calico runs on without its operator, but only while its CRDs and their objects stay.
  keepCrdsBecause: Calico keeps its address pools, allocations and policies in them, and the pod network fails without those.
  install:
    # projectcalico.org has CRDs only in the v3 mode. policy.networking.k8s.io is shared.
    apiGroups: [operator.tigera.io, crd.projectcalico.org, projectcalico.org]
    selectors:
      - {k8s-app: tigera-operator}
    objects:
      # The operator is on the host network, so this Lease names a node and not its Pod.
      - {group: coordination.k8s.io, kind: Lease, name: operator-lock}
  finalizers:
    - operator.tigera.io/*
    - tigera.io/operator-cleanup
    - tigera.io/cni-protector
    - tigera.io/eck-cleanup
    - tigera.io/es-user-cleanup
    - projectcalico.org/ippool-finalizer
  kinds:
    - match: {group: operator.tigera.io}
      controller: tigera-operator
    # Each keeps a finalizer on the Installation for as long as it exists.
    - match: {group: operator.tigera.io, kinds: [APIServer, Whisker, Goldmane, GatewayAPI, ManagementClusterConnection]}
      goesBefore:
        - {group: operator.tigera.io, kinds: [Installation]}
    # The CNI plugin needs these to release the addresses of Calico's own Pods.
    - match: {group: operator.tigera.io, kinds: [Installation]}
      goesBefore:
        - {group: crd.projectcalico.org}
  preconditions:
    # No label marks these Pods. The annotation is emptied when a Pod's network is removed.
    - name: pod-network
      when: &crdsGo "!has(request.crdPolicy) || request.crdPolicy != 'Keep'"
      objects: {kind: Pod}
      blocksWhen: >-
        has(self.metadata.annotations) && 'cni.projectcalico.org/podIP' in self.metadata.annotations &&
        self.metadata.annotations['cni.projectcalico.org/podIP'] != '' &&
        !(self.metadata.namespace in ['calico-system', 'calico-apiserver', installNamespace])
      message: it has its address from Calico
      remedy: Install another network plugin, and restart the Pod on it
    - name: kube-proxy
      when: *crdsGo
      objects: {group: apps, kind: DaemonSet, name: kube-proxy}
      blocksWhen: >-
        has(self.spec.template.spec.nodeSelector) &&
        'operator.tigera.io/disable-kube-proxy' in self.spec.template.spec.nodeSelector
      message: Calico has switched it off, and it would stay off
      remedy: Switch off the eBPF data plane, and check that this DaemonSet has lost the node selector operator.tigera.io/disable-kube-proxy
