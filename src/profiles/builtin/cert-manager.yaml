apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: cert-manager
spec:
  checkedVersion: cert-manager 1.21.1, and 1.22 before its release
  onDelete: >-
    Certificates are no longer renewed. Their TLS Secrets are deleted only if cert-manager ran with
    --enable-certificate-owner-ref, in which case the plan lists them.
  onOrphan: >-
    TLS Secrets stay and work until they expire, and nothing renews them. A DNS challenge that is
    under way leaves its TXT record behind.
  install:
    # Exact groups: trust-manager and approver-policy use other subgroups.
    apiGroups: [cert-manager.io, acme.cert-manager.io]
    selectors:
      - {app: cert-manager, app.kubernetes.io/name: cert-manager}
      - {app: cainjector, app.kubernetes.io/name: cainjector}
      - {app: startupapicheck, app.kubernetes.io/name: startupapicheck}
      # Many products have a part named webhook.
      - {app: webhook, app.kubernetes.io/name: webhook, app.kubernetes.io/instance: cert-manager}
      - {app: webhook, app.kubernetes.io/name: webhook, helm.sh/chart: cert-manager-v*}
    objects:
      - {kind: Secret, name: "*cert-manager-webhook-ca"}
      - {kind: Secret, labels: {app.kubernetes.io/managed-by: cert-manager-webhook}}
      # Leaders are elected in kube-system by default.
      - {group: rbac.authorization.k8s.io, kind: Role, namespace: kube-system, name: "*:leaderelection", labels: {app: cert-manager}}
      - {group: rbac.authorization.k8s.io, kind: Role, namespace: kube-system, name: "*:leaderelection", labels: {app: cainjector}}
      - {group: rbac.authorization.k8s.io, kind: RoleBinding, namespace: kube-system, name: "*:leaderelection", labels: {app: cert-manager}}
      - {group: rbac.authorization.k8s.io, kind: RoleBinding, namespace: kube-system, name: "*:leaderelection", labels: {app: cainjector}}
      - {group: coordination.k8s.io, kind: Lease, namespace: kube-system, name: cert-manager-controller}
      - {group: coordination.k8s.io, kind: Lease, namespace: kube-system, name: cert-manager-cainjector-leader-election*}
      - {group: coordination.k8s.io, kind: Lease, name: cert-manager-controller}
      - {group: coordination.k8s.io, kind: Lease, name: cert-manager-cainjector-leader-election*}
    keeps:
      # Issued certificates, and ACME account keys.
      - {kind: Secret, labels: {controller.cert-manager.io/fao: "true"}}
      - {kind: Secret, labels: {app.kubernetes.io/managed-by: cert-manager}}
  finalizers:
    - acme.cert-manager.io/finalizer
    - finalizer.acme.cert-manager.io
  kinds:
    - match: {group: cert-manager.io, kinds: [Certificate, CertificateRequest]}
      references:
        - {path: spec.issuerRef, group: cert-manager.io, kind: Issuer}
    - match: {group: cert-manager.io, kinds: [CertificateRequest]}
      # One that comes back without its outcome is issued again.
      restoreStatus: [ca, certificate, conditions, failureTime]
      # The webhook writes the requester's name into each new one, so it cannot come back as it was.
      notRestored:
        when: [[{path: "metadata.ownerReferences[].kind", is: [Certificate]}]]
        because: its Certificate makes a new one when it needs one
    # It lists no references, so that conventions find the credentials of every DNS provider.
    - match: {group: acme.cert-manager.io, kinds: [Challenge]}
      controller: "*cert-manager"
