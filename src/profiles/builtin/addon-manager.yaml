apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: addon-manager
spec:
  # It works from files on the control plane, as on GKE and AKS, and has no switch in the cluster.
  managerMarks:
    - manager: the platform's add-on manager
      place: Label
      key: addonmanager.kubernetes.io/mode
      values: [Reconcile, EnsureExists]
      remedy: Disable the add-on with the platform's own tools
