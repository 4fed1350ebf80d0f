apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: k3s
spec:
  checkedVersion: helm-controller and klipper-helm of 2026-07-27
  managerMarks:
    - manager: k3s or RKE2
      place: Annotation
      key: objectset.rio.cattle.io/owner-gvk
      values: ["k3s.cattle.io/*"]
      # The flag --disable would delete what the manifest made.
      remedy: Each server applies its manifests again at its next start. On each server, put a .skip file beside the manifest that holds it
  finalizers: [wrangler.cattle.io/on-helm-chart-remove]
  kinds:
    - match: {group: helm.cattle.io, kinds: [HelmChart]}
      # With this annotation its controller does not remove its own finalizer either.
      suspend: {path: "metadata.annotations[helmcharts.helm.cattle.io/unmanaged]", value: "true", onDelete: Hangs}
      # The uninstall Job mounts these, though it downloads nothing.
      references:
        - {path: spec.authSecret.name, group: "", kind: Secret, needed: true}
        - {path: spec.dockerRegistrySecret.name, group: "", kind: Secret, needed: true}
        - {path: spec.repoCAConfigMap.name, group: "", kind: ConfigMap, needed: true}
      manages:
        namesHelmRelease: true
        helmStorageNamespace: spec.targetNamespace
        prunesWhen: [[]]
        spares:
          - [{path: "metadata.annotations[helm.sh/resource-policy]", is: ["*"]}]
        takeoverSkips: the chart's delete hooks
    # Deleting one first would upgrade the release without its values.
    - match: {group: helm.cattle.io, kinds: [HelmChartConfig]}
      references:
        - {path: metadata.name, group: helm.cattle.io, kind: HelmChart, after: true}
