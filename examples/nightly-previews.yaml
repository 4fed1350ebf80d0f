# Each night, removes the preview namespaces that are more than a week old. It needs no operator.
apiVersion: v1
kind: Namespace
metadata: {name: janitor}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: janitor, namespace: janitor}
---
# A namespace can hold any kind, so this account can delete anything. Guard it as you would an admin's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: janitor}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: janitor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: janitor}
subjects: [{kind: ServiceAccount, name: janitor, namespace: janitor}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: request, namespace: janitor}
data:
  request.yaml: |
    apiVersion: teardown.dev/v1alpha1
    kind: TeardownRequest
    metadata:
      name: previews
    spec:
      target:
        namespaces:
          selector: {matchLabels: {env: preview}}
          olderThan: 7d
      deletionPolicy: Delete
      allowEmpty: true
---
# Each run leaves a backup here, Secrets included. Delete those that you no longer need.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups, namespace: janitor}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: previews, namespace: janitor}
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          serviceAccountName: janitor
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
          containers:
            - name: teardown
              # The image that the Dockerfile builds, as you pushed it.
              image: teardown:0.2.0
              # With a backup for each run, a namespace that stays stuck does not hold up the next night's.
              args: [run, -f, /request/request.yaml, --yes, --timeout, 1h, --backup, /backups/$(POD).backup]
              env:
                - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              volumeMounts:
                - {name: request, mountPath: /request}
                - {name: backups, mountPath: /backups}
          volumes:
            - {name: request, configMap: {name: request}}
            - {name: backups, persistentVolumeClaim: {claimName: backups}}
