# What a tenant with the rights in rbac.yaml may apply: every custom resource in their namespace.
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: team-a
spec:
  target:
    resources:
      - {namespace: team-a}
  deletionPolicy: Orphan
  serviceAccount: {namespace: team-a, name: remover}
