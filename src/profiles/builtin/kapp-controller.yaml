apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: kapp-controller
spec:
  finalizers: [finalizers.kapp-ctrl.k14s.io/delete, finalizers.packageinstall.packaging.carvel.dev/delete]
  kinds:
    - match: {group: kappctrl.k14s.io, kinds: [App]}
      # A paused App still deletes what it applied when it goes.
      suspend: &paused {path: spec.paused, value: "true", onDelete: Harmless}
      manages:
        labelFrom: status.deploy.kapp.associatedResources.label
        prunesWhen:
          - [{path: spec.noopDelete, isNot: ["true"]}]
        spares:
          - [{path: "metadata.annotations[kapp.k14s.io/delete-strategy]", is: [orphan]}]
    # It writes its own spec.paused to its App.
    - match: {group: packaging.carvel.dev, kinds: [PackageInstall]}
      suspend: *paused
      manages: {byOwner: true}
