apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: k3s
spec:
  managerMarks:
    - manager: k3s or RKE2, at its next start,
      place: Annotation
      key: objectset.rio.cattle.io/owner-gvk
      values: ["k3s.cattle.io/*"]
      # The flag --disable would delete what the manifest made.
      remedy: On each server, put a .skip file beside the manifest that holds it
  finalizers: [wrangler.cattle.io/on-helm-chart-remove]
  kinds:
    - match: {group: helm.cattle.io, kinds: [HelmChart]}
      # With this annotation its controller does not remove its own finalizer either.
      suspend: {path: "metadata.annotations[helmcharts.helm.cattle.io/unmanaged]", value: "true", onDelete: Hangs}
      manages:
        namesHelmRelease: true
        helmStorageNamespace: spec.targetNamespace
        prunesWhen: [[]]
        spares:
          - [{path: "metadata.annotations[helm.sh/resource-policy]", is: ["*"]}]
        takeoverSkips: the chart's delete hooks
