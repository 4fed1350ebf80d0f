apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: volume-snapshots
spec:
  checkedVersion: the snapshot.storage.k8s.io/v1 API
  kinds:
    - match: {group: snapshot.storage.k8s.io, kinds: [VolumeSnapshot]}
      holds: {what: Snapshots}
    - match: {group: snapshot.storage.k8s.io, kinds: [VolumeSnapshotContent]}
      holds: {what: Snapshots}
      cleanupWhen:
        - [{path: spec.deletionPolicy, is: [Delete]}]
      references:
        - {path: spec.volumeSnapshotRef, group: snapshot.storage.k8s.io, kind: VolumeSnapshot, after: true}
