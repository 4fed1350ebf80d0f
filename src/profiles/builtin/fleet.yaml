apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: fleet
spec:
  managerMarks:
    # A pause would have to be set in the management cluster.
    - manager: Fleet
      place: Annotation
      key: objectset.rio.cattle.io/id
      values: ["*"]
      # Other Rancher controllers write the same annotation, beside the kind of their own object.
      unless:
        - [{path: "metadata.annotations[objectset.rio.cattle.io/owner-gvk]", is: ["?*"], isNot: ["fleet.cattle.io/*"]}]
      remedy: Set keepResources on its bundle, then take this cluster out of the bundle's targets
  kinds:
    - match: {group: fleet.cattle.io, kinds: [BundleDeployment]}
      # The agent uninstalls the release when it finds this object gone.
      cleansUpUnasked:
        - [{path: spec.options.keepResources, isNot: ["true"]}]
      controllerRunsElsewhere: true
