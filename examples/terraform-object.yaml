# Deletes one of tofu-controller's Terraform objects, also one that hangs because its source is
# gone. The controller and the state Secret stay.
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: terraform-object
spec:
  target:
    resources:
      - {group: infra.contrib.fluxcd.io, kind: Terraform, namespace: flux-system, name: network}
  # With destroyResourcesOnDeletion this destroys real infrastructure, so read the plan first.
  deletionPolicy: Delete
  dryRun: true
