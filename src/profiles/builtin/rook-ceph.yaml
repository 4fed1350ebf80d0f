apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: rook-ceph
spec:
  checkedVersion: Rook after 1.20.6
  onDelete: >-
    Pools, filesystems and object stores are destroyed, unless they are set to be preserved, and Ceph
    stops. The disks and dataDirHostPath are wiped only if the CephCluster's cleanupPolicy is confirmed.
  onOrphan: >-
    Ceph runs on, but monitors do not fail over and no disk is added. Volumes mount only while the CSI
    drivers stay.
  keepCrdsBecause: The Ceph daemons and the keys to their data belong to the CephCluster.
  install:
    # objectbucket.io is shared with NooBaa. csi.ceph.io is the CSI operator's, which Rook bundles.
    apiGroups: [ceph.rook.io, csi.ceph.io]
    selectors:
      - {operator: rook, storage-backend: ceph}
      - {app.kubernetes.io/name: ceph-csi-operator}
      - {app.kubernetes.io/name: cosi-driver-ceph}
    objects:
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: objectbucket*.objectbucket.io}
      - {kind: ConfigMap, name: rook-ceph-operator-config}
      - {kind: ConfigMap, name: rook-csi-operator-image-set-configmap}
      # The drivers' accounts, which no controller runs as.
      - {kind: ServiceAccount, name: ceph-csi-*-sa}
  finalizers:
    - "*.ceph.rook.io"
    - ceph.rook.io/disaster-protection
    - objectbucket.io/finalizer
    - csi.ceph.com/cleanup
  kinds:
    - match: {group: ceph.rook.io}
      controller: rook-ceph-operator
    - match: {group: ceph.rook.io, kinds: [CephCluster]}
      # Its event filter drops the deletion of a labelled cluster.
      suspend: {path: "metadata.labels[ceph.rook.io/do-not-reconcile]", value: "true", onDelete: Hangs}
      goesBefore:
        - {group: csi.ceph.io}
      edits:
        # It also stops the cluster's orchestration, which pools and buckets need in order to go.
        - name: wipe-disks
          under: Delete
          lastMoment: true
          when: "!(has(self.spec) && has(self.spec.external) && has(self.spec.external.enable) && self.spec.external.enable)"
          set: {spec: {cleanupPolicy: {confirmation: yes-really-destroy-data}}}
          effect: Rook wipes its disks and its dataDirHostPath
          destroysData: true
    # Without this, one that still holds images or subvolumes hangs.
    - match: {group: ceph.rook.io, kinds: [CephBlockPool, CephBlockPoolRadosNamespace, CephFilesystemSubVolumeGroup]}
      edits:
        - name: delete-pool-contents
          under: Delete
          lastMoment: true
          set: {metadata: {annotations: {rook.io/force-deletion: "true"}}}
          effect: Rook destroys the images and subvolumes that are still in it
          destroysData: true
    - match: {group: objectbucket.io}
      goesBefore:
        - {group: ceph.rook.io, kinds: [CephObjectStore, CephCluster]}
    - match:
        group: ceph.rook.io
        kinds: [CephBlockPool, CephBlockPoolRadosNamespace, CephRBDMirror, CephFilesystem, CephFilesystemMirror,
          CephFilesystemSubVolumeGroup, CephObjectStore, CephObjectStoreUser, CephObjectStoreAccount, CephObjectZone,
          CephObjectZoneGroup, CephObjectRealm, CephNFS, CephNVMeOFGateway, CephClient, CephBucketTopic,
          CephBucketNotification]
      goesBefore:
        - {group: ceph.rook.io, kinds: [CephCluster]}
    - match: {group: ceph.rook.io, kinds: [CephBlockPoolRadosNamespace]}
      references:
        - {path: spec.blockPoolName, group: ceph.rook.io, kind: CephBlockPool}
    - match: {group: ceph.rook.io, kinds: [CephFilesystemSubVolumeGroup]}
      references:
        - {path: spec.filesystemName, group: ceph.rook.io, kind: CephFilesystem}
    - match: {group: ceph.rook.io, kinds: [CephObjectStoreUser, CephObjectStoreAccount, CephBucketTopic]}
      goesBefore:
        - {group: ceph.rook.io, kinds: [CephObjectStore]}
    - match: {group: ceph.rook.io, kinds: [CephObjectStore]}
      goesBefore:
        - {group: ceph.rook.io, kinds: [CephObjectZone]}
    - match: {group: ceph.rook.io, kinds: [CephFilesystem]}
      cleanupWhen:
        - [{path: spec.preserveFilesystemOnDelete, isNot: ["true"]}, {path: spec.preservePoolsOnDelete, isNot: ["true"]}]
  preconditions:
    # Other volumes are users of the driver, which the general rules find.
    - name: retained-volumes
      when: request.deletionPolicy == 'Delete'
      objects: {kind: PersistentVolume}
      blocksWhen: >-
        has(self.spec.csi) && self.spec.persistentVolumeReclaimPolicy == 'Retain' &&
        self.spec.csi.driver in [installNamespace + '.rbd.csi.ceph.com', installNamespace + '.cephfs.csi.ceph.com']
      message: it is retained, and Rook does not delete a CephCluster that has volumes
      remedy: Copy its data off, then delete the PersistentVolume
    # Only a request that allows the wipe waits for it.
    - name: wipe-allowed
      when: request.deletionPolicy == 'Delete' && !('rook-ceph/wipe-disks' in request.allow)
      objects: {group: ceph.rook.io, kind: CephCluster}
      blocksWhen: >-
        goes && has(self.spec) && has(self.spec.cleanupPolicy) && has(self.spec.cleanupPolicy.confirmation) &&
        self.spec.cleanupPolicy.confirmation != ''
      message: its cleanupPolicy is confirmed, so deleting it wipes its disks
      remedy: Add rook-ceph/wipe-disks to allow, or clear spec.cleanupPolicy.confirmation
    # The operator makes these Jobs only after the CephCluster and its daemons have gone.
    - name: disks-wiped
      before: Stop
      when: request.deletionPolicy == 'Delete' && 'rook-ceph/wipe-disks' in request.allow
      objects: {group: batch, kind: Job, labels: {rook-ceph-cleanup: "true"}}
      blocksWhen: "!(has(self.status) && has(self.status.succeeded) && self.status.succeeded > 0)"
      blocksIfNone: true
      message: the wipe of the disks has not finished
      remedy: Wait for Rook's cleanup Jobs. If they fail or never appear, read their logs and the operator's
