apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: aws-load-balancer-controller
spec:
  checkedVersion: AWS Load Balancer Controller 3.5.0
  onDelete: >-
    Each Ingress, Service, Gateway and GlobalAccelerator that goes takes its load balancer or accelerator
    with it. An Ingress whose balancer has deletion protection waits until you switch that off.
  onOrphan: >-
    Load balancers stay, and go on costing money, but their targets are no longer kept up to date, so
    traffic fails as Pods are replaced.
  install:
    apiGroups: [elbv2.k8s.aws, aga.k8s.aws, gateway.k8s.aws]
    selectors:
      - {app.kubernetes.io/name: aws-load-balancer-controller}
    objects:
      - {group: coordination.k8s.io, kind: Lease, name: aws-load-balancer-controller-leader}
  finalizers:
    - elbv2.k8s.aws/resources
    - aga.k8s.aws/resources
    - gateway.k8s.aws/*
    # On Services and Ingresses.
    - service.k8s.aws/resources
    - ingress.k8s.aws/resources
    - group.ingress.k8s.aws/*
  kinds:
    - match: {group: aga.k8s.aws, kinds: [GlobalAccelerator]}
      holds: {what: Balancers}
    # The controller makes these for a Service or an Ingress, with no owner reference, and would make them again.
    - match: {group: elbv2.k8s.aws, kinds: [TargetGroupBinding]}
      references:
        - path: spec.serviceRef
          group: ""
          kind: Service
          after: true
          when: [[{path: "metadata.labels[service.k8s.aws/stack-name]", is: ["*"]}]]
        - {path: "metadata.labels[ingress.k8s.aws/stack-name]", group: networking.k8s.io, kind: Ingress, after: true}
    # Their finalizers only keep them while a Gateway uses them.
    - match: {group: gateway.k8s.aws}
      cleanupWhen: []
