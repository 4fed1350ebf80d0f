apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: knative-serving
spec:
  checkedVersion: Knative Serving after 1.23.0
  onDelete: Every Knative Service goes, with its revisions, their Pods and its routes.
  onOrphan: >-
    Revisions keep their Deployments but are no longer scaled. One that is at zero, or that is reached
    through the activator, answers no requests.
  install:
    apiGroups:
      - serving.knative.dev
      - autoscaling.internal.knative.dev
      - networking.internal.knative.dev
      - caching.internal.knative.dev
    selectors:
      - {app.kubernetes.io/name: knative-serving}
    objects:
      - {group: networking.internal.knative.dev, kind: Certificate, name: routing-serving-certs}
      - {kind: Service, name: autoscaler-bucket-*}
      - {group: coordination.k8s.io, kind: Lease, name: autoscaler-bucket-*}
      - {group: coordination.k8s.io, kind: Lease, name: "controller.*-of-*"}
      - {group: coordination.k8s.io, kind: Lease, name: "webhook.*-of-*"}
  finalizers:
    - routes.serving.knative.dev
    - domainmappings.serving.knative.dev
    # The networking layer's, such as Kourier's.
    - ingresses.networking.internal.knative.dev
  kinds:
    # Its finalizer only takes labels off Configurations and Revisions.
    - match: {group: serving.knative.dev, kinds: [Route]}
      controller: controller
      cleanupWhen: []
    - match: {group: serving.knative.dev, kinds: [DomainMapping]}
      controller: controller
      goesBefore:
        - {group: networking.internal.knative.dev, kinds: [ClusterDomainClaim]}
