apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: fleet
spec:
  checkedVersion: Fleet of 2026-08-22
  managerMarks:
    # A pause would have to be set in the management cluster.
    - manager: Fleet
      place: Annotation
      key: objectset.rio.cattle.io/id
      values: ["*"]
      # Other Rancher controllers write the same annotation, beside the kind of their own object.
      unless:
        - [{path: "metadata.annotations[objectset.rio.cattle.io/owner-gvk]", is: ["?*"], isNot: ["fleet.cattle.io/*"]}]
      remedy: >-
        Set keepResources on its GitRepo or bundle, wait until this cluster has deployed that, then take
        this cluster out of the bundle's targets
  finalizers:
    - fleet.cattle.io/gitrepo-finalizer
    - fleet.cattle.io/helmop-finalizer
    - fleet.cattle.io/bundle-finalizer
    - fleet.cattle.io/bundle-deployment-finalizer
    - fleet.cattle.io/cluster-finalizer
    - fleet.cattle.io/schedule-finalizer
  kinds:
    # Each makes the next again, and is tied to it by labels.
    - match: {group: fleet.cattle.io, kinds: [GitRepo, HelmOp]}
      goesBefore:
        - {group: fleet.cattle.io, kinds: [Bundle]}
    - match: {group: fleet.cattle.io, kinds: [Bundle]}
      goesBefore:
        - {group: fleet.cattle.io, kinds: [BundleDeployment]}
    # A Cluster takes the namespace of its BundleDeployments, and its agent's access.
    - match: {group: fleet.cattle.io, kinds: [GitRepo, HelmOp, BundleDeployment]}
      goesBefore:
        - {group: fleet.cattle.io, kinds: [Cluster]}
    - match: {group: fleet.cattle.io, kinds: [GitRepo]}
      references:
        - path: spec.targetNamespace
          group: ""
          kind: Namespace
          when:
            - [{path: spec.deleteNamespace, is: ["true"]}, {path: spec.keepResources, isNot: ["true"]}]
          deletesWhen:
            - [{path: metadata.name, isNot: [default, kube-*, fleet-local, fleet-default, cattle-fleet-system, cattle-fleet-clusters-system]}]
    # Not on a BundleDeployment: the agent reads the value from the release that it last deployed, and
    # deploys again only when the deployment ID changes.
    - match: {group: fleet.cattle.io, kinds: [GitRepo, HelmOp, Bundle]}
      edits:
        - name: keep-resources
          under: Orphan
          when: self.kind != 'Bundle' || !self.metadata.name.startsWith('fleet-agent')
          set: {spec: {keepResources: true}}
          effect: the agents keep what it deployed
    - match: {group: fleet.cattle.io, kinds: [BundleDeployment]}
      # The agent uninstalls the release when it finds this object gone, unless that is its own.
      cleansUpUnasked:
        - [{path: spec.options.keepResources, isNot: ["true"]}, {path: metadata.name, isNot: [fleet-agent*]}]
      controllerRunsElsewhere: true
  preconditions:
    - name: keep-resources-deployed
      before: Deletion
      when: request.deletionPolicy == 'Orphan'
      objects: {group: fleet.cattle.io, kind: BundleDeployment}
      blocksWhen: >-
        goes && !self.metadata.name.startsWith('fleet-agent') && has(self.spec) && has(self.spec.deploymentID) &&
        !(has(self.spec.options) && has(self.spec.options.keepResources) && self.spec.options.keepResources &&
        has(self.status) && has(self.status.appliedDeploymentID) &&
        self.status.appliedDeploymentID == self.spec.deploymentID)
      message: its agent has not deployed keepResources yet, and would uninstall the release
      remedy: Wait for the agent. If the bundle is paused or the cluster is offline, resume or reconnect it
