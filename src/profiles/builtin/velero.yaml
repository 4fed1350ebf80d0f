apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: velero
spec:
  checkedVersion: Velero of 2026-05-20 (after 1.18), chart 12.1.0
  onDelete: >-
    The logs and results of restores are deleted from object storage. Backups and snapshots stay there,
    and no longer expire.
  onOrphan: No backup is taken, and those in object storage no longer expire.
  install:
    apiGroups: [velero.io]
    selectors:
      - {app.kubernetes.io/name: velero}
      - {component: velero}
    keeps:
      # File-system and data-mover backups cannot be read without this password.
      - {kind: Secret, name: velero-repo-credentials}
  finalizers:
    - restores.velero.io/external-resources-finalizer
    - velero.io/data-upload-download-finalizer
    - velero.io/pod-volume-finalizer
  kinds:
    - match: {group: velero.io, kinds: [Schedule]}
      source: true
      suspend: {path: spec.paused, value: "true", onDelete: Harmless}
    # Its finalizer finds the storage through the Backup.
    - match: {group: velero.io, kinds: [Restore]}
      references:
        - {path: spec.backupName, group: velero.io, kind: Backup}
      goesBefore:
        - {group: velero.io, kinds: [BackupStorageLocation]}
    # While a location exists, its Backups are made again every minute. So it goes before them.
    - match: {group: velero.io, kinds: [Backup]}
      cleanupWhen: []
      references:
        - {path: spec.storageLocation, group: velero.io, kind: BackupStorageLocation, after: true}
    - match: {group: velero.io, kinds: [BackupStorageLocation]}
      references:
        - {path: spec.credential.name, group: "", kind: Secret}
  preconditions:
    - name: backups-finished
      objects: {group: velero.io, kind: Backup}
      blocksWhen: &running >-
        has(self.status) && has(self.status.phase) &&
        ['InProgress', 'WaitingForPluginOperations', 'Finalizing'].exists(phase, self.status.phase.startsWith(phase))
      message: the backup is still running
      remedy: Wait for it to finish
    - name: restores-finished
      objects: {group: velero.io, kind: Restore}
      blocksWhen: *running
      message: the restore is still running
      remedy: Wait for it to finish
