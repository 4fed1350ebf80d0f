# Rendered from charts/teardown by `make manifests`. Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: teardown
  labels:
    app.kubernetes.io/name: teardown
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
  namespace: "teardown-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown
  labels:
    app.kubernetes.io/name: teardown
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
rules:
  # Which kinds an operator brings, and what its objects own, is known only once a request names it.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch, patch, delete]
  # Objects stranded by a force-finalized namespace can be released only while it exists.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create]
  # An entry in a namespace's spec.finalizers that a request forces can be removed only this way.
  - apiGroups: [""]
    resources: [namespaces/finalize]
    verbs: [update]
  # To act as a request's serviceAccount.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  # Requests are cluster-scoped, so their events are not in our namespace.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # The policy that keeps a namespace of our own while it holds backups.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [backups.teardown.dev]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: teardown
  labels:
    app.kubernetes.io/name: teardown
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: teardown
subjects:
  - kind: ServiceAccount
    name: teardown
    namespace: "teardown-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: teardown
  labels:
    app.kubernetes.io/name: teardown
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
  namespace: "teardown-system"
rules:
  # Backups.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: teardown
  labels:
    app.kubernetes.io/name: teardown
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
  namespace: "teardown-system"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: teardown
subjects:
  - kind: ServiceAccount
    name: teardown
    namespace: "teardown-system"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: teardown
  labels:
    app.kubernetes.io/name: teardown
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
  namespace: "teardown-system"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: teardown
  template:
    metadata:
      labels:
        app.kubernetes.io/name: teardown
        app.kubernetes.io/part-of: teardown
    spec:
      serviceAccountName: teardown
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: teardown
          image: "localhost/teardown:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - --namespace=$(POD_NAMESPACE)
            - --listen=0.0.0.0:8080
            - --concurrency=64
            - --lease-duration=15s
            - --backup-limit-mib=256
            - --log-format=json
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: RUST_LOG
              value: info
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      nodeSelector:
        kubernetes.io/os: linux
---
apiVersion: v1
kind: Service
metadata:
  name: teardown
  labels:
    app.kubernetes.io/name: teardown
    app.kubernetes.io/part-of: teardown
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
  namespace: "teardown-system"
spec:
  selector:
    app.kubernetes.io/name: teardown
  ports:
    - name: http
      port: 8080
      targetPort: http
