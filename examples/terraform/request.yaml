# What main.tf runs on `terraform destroy`.
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: flux-on-destroy
spec:
  target:
    installNamespace: flux-system
    profiles: [flux]
  deletionPolicy: Orphan
  # A destroy must also pass when Flux is gone already.
  allowEmpty: true
