apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: volume-snapshots
spec:
  checkedVersion: the snapshot.storage.k8s.io/v1 API
  keepCrdsBecause: Its VolumeSnapshotContents are the only record of the snapshots in storage.
  finalizers: [snapshot.storage.kubernetes.io/*, groupsnapshot.storage.kubernetes.io/*]
  kinds:
    - match: {group: snapshot.storage.k8s.io, kinds: [VolumeSnapshot]}
      holds: {what: Snapshots}
      references:
        - path: status.boundVolumeSnapshotContentName
          group: snapshot.storage.k8s.io
          kind: VolumeSnapshotContent
          deletesWhen:
            - [{path: spec.deletionPolicy, is: [Delete]}]
      notRestored:
        when:
          - - {path: status.boundVolumeSnapshotContentName, is: ["*"]}
            - {path: spec.source.persistentVolumeClaimName, is: ["*"]}
        because: it would take a new snapshot under the old name
    - match: {group: snapshot.storage.k8s.io, kinds: [VolumeSnapshotContent]}
      holds: {what: Snapshots}
      cleanupWhen:
        - [{path: spec.deletionPolicy, is: [Delete]}]
      references:
        - {path: spec.volumeSnapshotRef, group: snapshot.storage.k8s.io, kind: VolumeSnapshot, after: true}
      notRestored:
        when:
          - - {path: status.snapshotHandle, is: ["*"]}
            - {path: spec.source.volumeHandle, is: ["*"]}
        because: its controller would find its VolumeSnapshot gone, and may delete the snapshot in storage
