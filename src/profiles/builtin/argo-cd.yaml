apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: argo-cd
spec:
  checkedVersion: Argo CD 3.5.1, 3.6.0 before its release, chart 10.1.1
  onDelete: >-
    Every Application with the resources finalizer deletes what it deployed, in remote clusters too.
    Applications that an ApplicationSet made have that finalizer by default.
  onOrphan: >-
    Workloads keep running but no longer follow Git, and keep Argo CD's tracking marks: a later
    Application of the same name can prune them. Repository and cluster Secrets that you added stay.
  install:
    # No apiGroups: Workflows, Rollouts and Events share argoproj.io.
    selectors:
      # Not part-of alone, which users put on their own Secrets for Argo CD to read.
      - {app.kubernetes.io/part-of: argocd, app.kubernetes.io/name: argocd-*}
      - {app.kubernetes.io/part-of: argocd, helm.sh/chart: argo-cd-*}
    objects:
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: applications.argoproj.io}
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: applicationsets.argoproj.io}
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: appprojects.argoproj.io}
      - {group: networking.k8s.io, kind: NetworkPolicy, name: "*argocd-commit-server"}
      - {kind: Secret, name: argocd-initial-admin-secret}
      - {kind: Secret, name: argocd-redis}
      - {group: coordination.k8s.io, kind: Lease, name: 58ac56fa.applicationsets.argoproj.io}
  finalizers:
    - resources-finalizer.argocd.argoproj.io*
    - pre-delete-finalizer.argocd.argoproj.io*
    - post-delete-finalizer.argocd.argoproj.io*
    - argocd.argoproj.io/hook-finalizer
  kinds:
    - match: {group: argoproj.io, kinds: [Application]}
      controller: "*application-controller"
      suspend: {path: "metadata.annotations[argocd.argoproj.io/skip-reconcile]", value: "true", onDelete: Hangs}
      # Delete hooks run without the resources finalizer too.
      cleanupWhen: &finalized
        - [{path: "metadata.finalizers[]", is: ["*-finalizer.argocd.argoproj.io*"]}]
      restoreStatus: [history, resources]
      manages:
        inventory: {path: "status.resources[]"}
        # No nameLabel: every Helm chart writes app.kubernetes.io/instance too.
        trackingAnnotation: argocd.argoproj.io/tracking-id
        fieldManagers: [argocd-controller, argocd-application-controller]
        remoteWhen:
          - - {path: spec.destination.server, isNot: ["https://kubernetes.default.svc*", "https://kubernetes.default"]}
            - {path: spec.destination.name, isNot: [in-cluster]}
        prunesWhen:
          - [{path: "metadata.finalizers[]", is: [resources-finalizer.argocd.argoproj.io*]}]
        spares:
          - [{path: kind, is: [CustomResourceDefinition]}]
          - [{path: "metadata.annotations[argocd.argoproj.io/sync-options]", is: ["*Delete=false*"]}]
          - [{path: "metadata.annotations[helm.sh/resource-policy]", is: [keep]}]
          - [{path: "metadata.ownerReferences[].uid", is: ["*"]}]
        maySpare:
          - [{path: "metadata.annotations[argocd.argoproj.io/sync-options]", is: ["*Delete=confirm*", "*Prune=confirm*"]}]
          # An Application's options are its resources' defaults from 3.4, and are ignored before.
          - - {path: "manager.spec.syncPolicy.syncOptions[]", is: [Delete=false, Delete=confirm]}
            - {path: "metadata.annotations[argocd.argoproj.io/sync-options]", isNot: ["*Delete=true*"]}
          - - {path: "manager.spec.syncPolicy.syncOptions[]", is: [Prune=confirm]}
            - {path: "metadata.annotations[argocd.argoproj.io/sync-options]", isNot: ["*Prune=true*"]}
          # It prunes only what it tracks, but the tracking label can be any.
          - - {path: "metadata.annotations[argocd.argoproj.io/tracking-id]", isNot: ["*"]}
            - {path: "metadata.labels[app.kubernetes.io/instance]", isNot: ["*"]}
            - {path: "metadata.labels[argocd.argoproj.io/instance]", isNot: ["*"]}
        takeoverSkips: its PreDelete and PostDelete hooks
      references:
        - path: spec.project
          group: argoproj.io
          kind: AppProject
          default: default
          needed: true
          when: *finalized

    - match: {group: argoproj.io, kinds: [ApplicationSet]}
      controller: "*applicationset-controller"
      # It has no real switch. This policy keeps it from undoing an Application's.
      suspend: {path: spec.syncPolicy.applicationsSync, value: create-only, onDelete: Skips, stillCreates: true}
      restoreStatus: []
      manages:
        byOwner: true
        prunesWhen: [[]]
      references:
        - {path: spec.template.spec.project, group: argoproj.io, kind: AppProject}

    - match: {group: argoproj.io, kinds: [AppProject]}
      controller: "*application-controller"
      cleanupWhen: []
