apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/part-of: teardown
  name: teardownrequests.teardown.dev
spec:
  group: teardown.dev
  names:
    kind: TeardownRequest
    plural: teardownrequests
    shortNames:
    - tdr
    singular: teardownrequest
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.progress.summary
      name: Progress
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.stuckCount
      name: Stuck
      priority: 1
      type: integer
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Removes an operator, some objects, namespaces, or all that a cluster holds
          outside itself. Applying it starts it; deleting it stops it.
        properties:
          spec:
            description: What to remove, and what becomes of the things that it made.
            properties:
              allow:
                description: |-
                  A profile's edits that destroy data and may be made, and its preconditions that need not
                  hold, each as profile/name.
                items:
                  maxLength: 317
                  pattern: ^[a-z0-9.-]+/[a-z0-9-]+$
                  type: string
                maxItems: 32
                type: array
              allowEmpty:
                default: false
                description: Whether a target that matches nothing is a success.
                type: boolean
              approvedPlan:
                description: Run only if the plan has this digest.
                maxLength: 128
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: "write the whole digest that the plan shows, starting with sha256:"
                  rule: self.matches('^sha256:[0-9a-f]{64}$')
              crdPolicy:
                description: |-
                  Keep removes only the install. Unset deletes CRDs and custom resources, except a CRD that
                  Helm was told to keep. Delete takes those too.
                enum:
                - Keep
                - Delete
                - null
                nullable: true
                type: string
              deletionPolicy:
                description: |-
                  Required. Orphan: the operator and its custom resources go, and what they made stays.
                  Delete: its controllers clean up first.
                enum:
                - Orphan
                - Delete
                - null
                nullable: true
                type: string
              dryRun:
                default: false
                description: Plan and stop.
                type: boolean
              finalizers:
                description: Which finalizers may be removed.
                nullable: true
                properties:
                  force:
                    description: |-
                      Finalizers to remove from objects that are stuck, or that Orphan removes with their namespace.
                      Their cleanup is skipped.
                    items:
                      properties:
                        name:
                          description: >-
                            The finalizer's exact name. Those of the API server and kube-controller-manager
                            are never removed.
                          maxLength: 317
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: "force takes no wildcard: write the finalizer's exact name"
                            rule: "!self.contains('*')"
                        resources:
                          description: Only on these objects. The default is any stuck object in the plan.
                          items:
                            properties:
                              group:
                                description: The API group, without a version.
                                maxLength: 253
                                nullable: true
                                type: string
                              kind:
                                description: "The kind. Without it: every custom resource in the namespace."
                                maxLength: 63
                                minLength: 1
                                nullable: true
                                type: string
                              name:
                                description: Only the object of this name.
                                maxLength: 253
                                minLength: 1
                                nullable: true
                                type: string
                              namespace:
                                description: A namespace, or "*" for all of them and for cluster-scoped kinds.
                                maxLength: 63
                                minLength: 1
                                type: string
                              selector:
                                description: Only objects with these labels.
                                nullable: true
                                properties:
                                  matchExpressions:
                                    description: Requirements that must all hold.
                                    items:
                                      properties:
                                        key:
                                          description: The label's key.
                                          maxLength: 317
                                          minLength: 1
                                          type: string
                                        operator:
                                          description: How the label relates to the values.
                                          enum:
                                          - In
                                          - NotIn
                                          - Exists
                                          - DoesNotExist
                                          type: string
                                        values:
                                          description: The values, for In and NotIn.
                                          items:
                                            maxLength: 63
                                            type: string
                                          maxItems: 64
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                      x-kubernetes-validations:
                                      - message: write values with In and NotIn, and none with Exists and DoesNotExist
                                        rule: >-
                                          (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                          size(self.values) > 0)
                                    maxItems: 32
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: Labels that must all be present with these values.
                                    maxProperties: 32
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: "an empty selector, or one that only excludes, would match everything: write matchLabels with at least one label"
                                  rule: >-
                                    (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                                    (has(self.matchExpressions) && self.matchExpressions.exists(e, e.operator == 'In' || e.operator ==
                                    'Exists'))
                            required:
                            - namespace
                            type: object
                            x-kubernetes-validations:
                            - message: "without a kind this would match every custom resource in the cluster: write a kind, or one namespace"
                              rule: has(self.kind) || self.__namespace__ != '*'
                          maxItems: 32
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 32
                    type: array
                  foreign:
                    description: |-
                      Finalizers that are another controller's, and are waited for; * is a wildcard. Orphan blocks
                      on a finalizer until it is known whose that is.
                    items:
                      maxLength: 317
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: "a bare wildcard would cover this operator's finalizers too: write a name or a domain, such as example.com/*"
                      rule: self.all(f, f.matches('[a-zA-Z0-9]'))
                  own:
                    description: |-
                      More finalizers that belong to this operator; * is a wildcard. Those that a profile names,
                      and those in the domain of a target CRD's group, need no listing.
                    items:
                      maxLength: 317
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: "a bare wildcard would claim every controller's finalizers: write a name or a domain, such as example.com/*"
                      rule: self.all(f, f.matches('[a-zA-Z0-9]'))
                type: object
              handOver:
                description: "Under Orphan of a GitOps tool: what it applied loses its marks, and its fields pass to another manager."
                nullable: true
                properties:
                  fieldManager:
                    description: The name under which the next tool applies, as managed fields show it.
                    maxLength: 128
                    minLength: 1
                    type: string
                required:
                - fieldManager
                type: object
              helmHooks:
                description: |-
                  Run, under Delete, runs the pre-delete and post-delete hooks of the target's Helm releases.
                  The operator creates them only as serviceAccount. The default is Skip.
                enum:
                - Skip
                - Run
                - null
                nullable: true
                type: string
              inUsePolicy:
                description: |-
                  What to do about objects outside the target that rely on the operator through a class or a
                  driver, or that under Delete hold its finalizer. The default is Block. Leave goes ahead, and
                  they stay without its finalizers. Delete deletes them first.
                enum:
                - Block
                - Leave
                - Delete
                - null
                nullable: true
                type: string
              namespacePolicy:
                default: Keep
                description: |-
                  What becomes of the install namespace. DeleteIfEmpty deletes it when nothing foreign is in
                  it. Delete takes its contents too.
                enum:
                - Keep
                - DeleteIfEmpty
                - Delete
                type: string
              orphan:
                description: Under Delete, objects to treat as under Orphan.
                items:
                  properties:
                    group:
                      description: The API group, without a version.
                      maxLength: 253
                      nullable: true
                      type: string
                    kind:
                      description: "The kind. Without it: every custom resource in the namespace."
                      maxLength: 63
                      minLength: 1
                      nullable: true
                      type: string
                    name:
                      description: Only the object of this name.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    namespace:
                      description: A namespace, or "*" for all of them and for cluster-scoped kinds.
                      maxLength: 63
                      minLength: 1
                      type: string
                    selector:
                      description: Only objects with these labels.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            properties:
                              key:
                                description: The label's key.
                                maxLength: 317
                                minLength: 1
                                type: string
                              operator:
                                description: How the label relates to the values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values, for In and NotIn.
                                items:
                                  maxLength: 63
                                  type: string
                                maxItems: 64
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: write values with In and NotIn, and none with Exists and DoesNotExist
                              rule: >-
                                (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                size(self.values) > 0)
                          maxItems: 32
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must all be present with these values.
                          maxProperties: 32
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: "an empty selector, or one that only excludes, would match everything: write matchLabels with at least one label"
                        rule: >-
                          (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                          (has(self.matchExpressions) && self.matchExpressions.exists(e, e.operator == 'In' || e.operator ==
                          'Exists'))
                  required:
                  - namespace
                  type: object
                  x-kubernetes-validations:
                  - message: "without a kind this would match every custom resource in the cluster: write a kind, or one namespace"
                    rule: has(self.kind) || self.__namespace__ != '*'
                maxItems: 64
                type: array
              serviceAccount:
                description: >-
                  The account to act as on targets. Status, events and backups use the operator's
                  own.
                nullable: true
                properties:
                  name:
                    description: The account's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9.-]+$
                    type: string
                  namespace:
                    description: The account's namespace.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9-]+$
                    type: string
                required:
                - name
                - namespace
                type: object
              sharedManagerPolicy:
                default: Block
                description: |-
                  What to do about a GitOps object that would put a target back and applies other things
                  too. Suspend freezes those as well.
                enum:
                - Block
                - Suspend
                type: string
              stuckAfter:
                description: |-
                  How long a deletion may wait before it is reported stuck, such as 30s or 1h30m. The
                  default is 5m. A known cause is reported at once.
                maxLength: 32
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: write a duration with a unit, such as 30s, 5m, 1h30m or 7d
                  rule: >-
                    self != '' &&
                    self.matches('^([0-9]{1,6}d)?([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))*$')
              suspend:
                default: false
                description: Pause. What was done stays done.
                type: boolean
              target:
                description: What to remove. The ways to name an install add up. Immutable.
                properties:
                  also:
                    description: More parts of the same product, such as a second release or namespace.
                    items:
                      properties:
                        helmRelease:
                          description: As target.helmRelease.
                          nullable: true
                          properties:
                            name:
                              description: The name that helm list shows.
                              maxLength: 253
                              minLength: 1
                              type: string
                            storageNamespace:
                              description: Where its records are, if not in the install namespace.
                              maxLength: 63
                              minLength: 1
                              nullable: true
                              type: string
                          required:
                          - name
                          type: object
                        namespace:
                          description: >-
                            Where this part runs. The default is the install namespace. Another one is
                            never deleted.
                          maxLength: 63
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: write one namespace's name, such as my-operator
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        selector:
                          description: As target.selector.
                          nullable: true
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label's key.
                                    maxLength: 317
                                    minLength: 1
                                    type: string
                                  operator:
                                    description: How the label relates to the values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: The values, for In and NotIn.
                                    items:
                                      maxLength: 63
                                      type: string
                                    maxItems: 64
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: write values with In and NotIn, and none with Exists and DoesNotExist
                                  rule: >-
                                    (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                    size(self.values) > 0)
                              maxItems: 32
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must all be present with these values.
                              maxProperties: 32
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: "an empty selector, or one that only excludes, would match everything: write matchLabels with at least one label"
                            rule: >-
                              (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                              (has(self.matchExpressions) && self.matchExpressions.exists(e, e.operator == 'In' || e.operator ==
                              'Exists'))
                        workloads:
                          description: As target.workloads.
                          items:
                            maxLength: 280
                            pattern: ^(Deployment|StatefulSet|DaemonSet|ReplicaSet|CronJob|Job|Pod)/[a-z0-9.-]+$
                            type: string
                          maxItems: 64
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: "this part names nothing: write helmRelease, selector or workloads"
                        rule: >-
                          has(self.helmRelease) || has(self.selector) || (has(self.workloads) &&
                          size(self.workloads) > 0)
                    maxItems: 16
                    type: array
                  apiGroups:
                    description: CRDs by group. *.example.com matches the subgroups of example.com.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-validations:
                    - message: >-
                        write groups without a version, such as example.com, or *.example.com for its
                        subgroups
                      rule: self.all(g, g.matches('^([*][.])?[a-z0-9-]+([.][a-z0-9-]+)+$'))
                  cluster:
                    description: Instead of anything else, all that this cluster holds outside itself.
                    nullable: true
                    properties:
                      uid:
                        description: >-
                          The UID of the namespace kube-system. On any other cluster the request is
                          blocked.
                        maxLength: 64
                        minLength: 1
                        type: string
                    required:
                    - uid
                    type: object
                  crds:
                    description: CRDs by name, such as widgets.example.com, for a group that products share.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9-]+([.][a-z0-9-]+){2,}$
                      type: string
                    maxItems: 256
                    type: array
                  entries:
                    description: Instead of anything else, these entries. The objects that have them stay.
                    items:
                      properties:
                        group:
                          description: Only on objects of this API group. The core group is "".
                          maxLength: 253
                          nullable: true
                          type: string
                        kind:
                          description: Only on objects of this kind.
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                        name:
                          description: >-
                            The finalizer, the taint's key, the webhook's name, the account as
                            namespace/name, or the CRD's name.
                          maxLength: 317
                          minLength: 1
                          type: string
                        namespace:
                          description: Only on objects in this namespace.
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                        object:
                          description: Only on objects of this name.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        type:
                          description: Finalizer, Taint, Webhook, Account (a binding's subject) or Conversion.
                          enum:
                          - Finalizer
                          - Taint
                          - Webhook
                          - Account
                          - Conversion
                          type: string
                      required:
                      - name
                      - type
                      type: object
                    maxItems: 64
                    type: array
                  helmRelease:
                    description: What this Helm release installed, and its records.
                    nullable: true
                    properties:
                      name:
                        description: The name that helm list shows.
                        maxLength: 253
                        minLength: 1
                        type: string
                      storageNamespace:
                        description: Where its records are, if not in the install namespace.
                        maxLength: 63
                        minLength: 1
                        nullable: true
                        type: string
                    required:
                    - name
                    type: object
                  installNamespace:
                    description: "Where the operator runs. It limits nothing: custom resources go in every namespace."
                    maxLength: 63
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: write one namespace's name, such as my-operator
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                  namespaces:
                    description: Instead of anything else, these namespaces with all that is in them.
                    nullable: true
                    properties:
                      names:
                        description: Only namespaces of these names.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-validations:
                        - message: default, kube-*, openshift and openshift-* are never deleted
                          rule: >-
                            self.all(n, n != 'default' && n != 'openshift' && !n.startsWith('kube-') &&
                            !n.startsWith('openshift-'))
                      olderThan:
                        description: Only namespaces that were made at least this long ago, such as 12h or 7d.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: write a duration with a unit, such as 30s, 5m, 1h30m or 7d
                          rule: >-
                            self != '' &&
                            self.matches('^([0-9]{1,6}d)?([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))*$')
                      selector:
                        description: Only namespaces with these labels.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              properties:
                                key:
                                  description: The label's key.
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                operator:
                                  description: How the label relates to the values.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: The values, for In and NotIn.
                                  items:
                                    maxLength: 63
                                    type: string
                                  maxItems: 64
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: write values with In and NotIn, and none with Exists and DoesNotExist
                                rule: >-
                                  (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                  size(self.values) > 0)
                            maxItems: 32
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must all be present with these values.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: "an empty selector, or one that only excludes, would match everything: write matchLabels with at least one label"
                          rule: >-
                            (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                            (has(self.matchExpressions) && self.matchExpressions.exists(e, e.operator == 'In' || e.operator ==
                            'Exists'))
                    type: object
                    x-kubernetes-validations:
                    - message: "this would match every namespace: write names or a selector"
                      rule: (has(self.names) && size(self.names) > 0) || has(self.selector)
                  profiles:
                    description: "Known products to remove: built-in profiles, or names of TeardownProfiles."
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 32
                    type: array
                  resources:
                    description: |-
                      Instead of an install, only these objects and their companions. Controllers, CRDs and
                      namespaces are left alone.
                    items:
                      properties:
                        group:
                          description: The API group, without a version.
                          maxLength: 253
                          nullable: true
                          type: string
                        kind:
                          description: "The kind. Without it: every custom resource in the namespace."
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                        name:
                          description: Only the object of this name.
                          maxLength: 253
                          minLength: 1
                          nullable: true
                          type: string
                        namespace:
                          description: A namespace, or "*" for all of them and for cluster-scoped kinds.
                          maxLength: 63
                          minLength: 1
                          type: string
                        selector:
                          description: Only objects with these labels.
                          nullable: true
                          properties:
                            matchExpressions:
                              description: Requirements that must all hold.
                              items:
                                properties:
                                  key:
                                    description: The label's key.
                                    maxLength: 317
                                    minLength: 1
                                    type: string
                                  operator:
                                    description: How the label relates to the values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: The values, for In and NotIn.
                                    items:
                                      maxLength: 63
                                      type: string
                                    maxItems: 64
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: write values with In and NotIn, and none with Exists and DoesNotExist
                                  rule: >-
                                    (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                                    size(self.values) > 0)
                              maxItems: 32
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must all be present with these values.
                              maxProperties: 32
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: "an empty selector, or one that only excludes, would match everything: write matchLabels with at least one label"
                            rule: >-
                              (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                              (has(self.matchExpressions) && self.matchExpressions.exists(e, e.operator == 'In' || e.operator ==
                              'Exists'))
                      required:
                      - namespace
                      type: object
                      x-kubernetes-validations:
                      - message: "without a kind this would match every custom resource in the cluster: write a kind, or one namespace"
                        rule: has(self.kind) || self.__namespace__ != '*'
                    maxItems: 64
                    type: array
                  roots:
                    description: Each such object and the install that it owns, such as one provider package.
                    items:
                      properties:
                        group:
                          default: ""
                          description: The API group, without a version. Empty for the core group.
                          maxLength: 253
                          type: string
                        kind:
                          description: The kind, such as Provider.
                          maxLength: 63
                          minLength: 1
                          type: string
                        name:
                          description: The object's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: The namespace, for a namespaced kind. The default is the install namespace.
                          maxLength: 63
                          minLength: 1
                          nullable: true
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 64
                    type: array
                  selector:
                    description: |-
                      Labels of the install: CRDs, cluster RBAC, webhook configurations, APIServices, classes,
                      drivers, and objects in the install namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          properties:
                            key:
                              description: The label's key.
                              maxLength: 317
                              minLength: 1
                              type: string
                            operator:
                              description: How the label relates to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values, for In and NotIn.
                              items:
                                maxLength: 63
                                type: string
                              maxItems: 64
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: write values with In and NotIn, and none with Exists and DoesNotExist
                            rule: >-
                              (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                              size(self.values) > 0)
                        maxItems: 32
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must all be present with these values.
                        maxProperties: 32
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: "an empty selector, or one that only excludes, would match everything: write matchLabels with at least one label"
                      rule: >-
                        (has(self.matchLabels) && size(self.matchLabels) > 0) ||
                        (has(self.matchExpressions) && self.matchExpressions.exists(e, e.operator == 'In' || e.operator ==
                        'Exists'))
                  workloads:
                    description: Controllers in the install namespace, each as Kind/name.
                    items:
                      maxLength: 280
                      pattern: ^(Deployment|StatefulSet|DaemonSet|ReplicaSet|CronJob|Job|Pod)/[a-z0-9.-]+$
                      type: string
                    maxItems: 64
                    type: array
                type: object
                x-kubernetes-validations:
                - message: "target names nothing: write profiles, helmRelease, selector, workloads, apiGroups, crds, roots, resources, namespaces, cluster or entries"
                  rule: >-
                    ((has(self.profiles) && size(self.profiles) > 0) || (has(self.apiGroups) &&
                    size(self.apiGroups) > 0) || (has(self.crds) && size(self.crds) > 0) ||
                    (has(self.workloads) && size(self.workloads) > 0) || (has(self.also) && size(self.also) > 0)
                    || (has(self.roots) && size(self.roots) > 0) || has(self.helmRelease) ||
                    has(self.selector)) || (has(self.resources) && size(self.resources) > 0) ||
                    has(self.namespaces) || has(self.cluster) || (has(self.entries) && size(self.entries) > 0)
                - message: "resources cannot be combined with an install: remove the other fields of target, or make two requests"
                  rule: "!(has(self.resources) && size(self.resources) > 0) || !(((has(self.profiles) && size(self.profiles) > 0) || (has(self.apiGroups) && size(self.apiGroups) > 0) || (has(self.crds) && size(self.crds) > 0) || (has(self.workloads) && size(self.workloads) > 0) || (has(self.also) && size(self.also) > 0) || (has(self.roots) && size(self.roots) > 0) || has(self.helmRelease) || has(self.selector)) || has(self.installNamespace))"
                - message: "namespaces cannot be combined with another target: remove the other fields of target, or make two requests"
                  rule: "!has(self.namespaces) || !(((has(self.profiles) && size(self.profiles) > 0) || (has(self.apiGroups) && size(self.apiGroups) > 0) || (has(self.crds) && size(self.crds) > 0) || (has(self.workloads) && size(self.workloads) > 0) || (has(self.also) && size(self.also) > 0) || (has(self.roots) && size(self.roots) > 0) || has(self.helmRelease) || has(self.selector)) || (has(self.resources) && size(self.resources) > 0) || has(self.installNamespace))"
                - message: "cluster cannot be combined with another target: remove the other fields of target"
                  rule: "!has(self.cluster) || !(((has(self.profiles) && size(self.profiles) > 0) || (has(self.apiGroups) && size(self.apiGroups) > 0) || (has(self.crds) && size(self.crds) > 0) || (has(self.workloads) && size(self.workloads) > 0) || (has(self.also) && size(self.also) > 0) || (has(self.roots) && size(self.roots) > 0) || has(self.helmRelease) || has(self.selector)) || (has(self.resources) && size(self.resources) > 0) || has(self.installNamespace) || has(self.namespaces))"
                - message: "entries cannot be combined with another target: remove the other fields of target"
                  rule: "!(has(self.entries) && size(self.entries) > 0) || !(((has(self.profiles) && size(self.profiles) > 0) || (has(self.apiGroups) && size(self.apiGroups) > 0) || (has(self.crds) && size(self.crds) > 0) || (has(self.workloads) && size(self.workloads) > 0) || (has(self.also) && size(self.also) > 0) || (has(self.roots) && size(self.roots) > 0) || has(self.helmRelease) || has(self.selector)) || (has(self.resources) && size(self.resources) > 0) || has(self.installNamespace) || has(self.namespaces) || has(self.cluster))"
                - message: "helmRelease needs a namespace: write installNamespace, as helm list -A shows it"
                  rule: "!has(self.helmRelease) || has(self.installNamespace) || has(self.helmRelease.storageNamespace)"
                - message: "target.workloads and target.also need a namespace: write installNamespace"
                  rule: "!((has(self.workloads) && size(self.workloads) > 0) || (has(self.also) && size(self.also) > 0)) || has(self.installNamespace)"
                - message: "target is immutable: delete this request and make a new one"
                  rule: self == oldSelf
            required:
            - target
            type: object
            x-kubernetes-validations:
            - message: "deletionPolicy is required: write Orphan to keep what the operator made, or Delete to have it cleaned up"
              rule: has(self.deletionPolicy)
            - message: "crdPolicy Keep leaves the custom resources, so nothing is cleaned up: write deletionPolicy: Orphan, or remove crdPolicy"
              rule: "!has(self.crdPolicy) || self.crdPolicy != 'Keep' || !has(self.deletionPolicy) || self.deletionPolicy == 'Orphan'"
            - message: "orphan lists exceptions to Delete: remove it, or write deletionPolicy: Delete"
              rule: "!(has(self.orphan) && size(self.orphan) > 0) || !has(self.deletionPolicy) || self.deletionPolicy == 'Delete'"
            - message: "inUsePolicy Delete needs the controller to clean up: write deletionPolicy: Delete, or inUsePolicy: Leave"
              rule: "!has(self.inUsePolicy) || self.inUsePolicy != 'Delete' || !has(self.deletionPolicy) || self.deletionPolicy == 'Delete'"
            - message: "target.resources leaves CRDs and namespaces alone: remove crdPolicy and namespacePolicy"
              rule: "!(has(self.target.resources) && size(self.target.resources) > 0) || (!has(self.crdPolicy) && self.namespacePolicy == 'Keep')"
            - message: "target.namespaces deletes its namespaces and no CRD: remove crdPolicy and namespacePolicy"
              rule: "!has(self.target.namespaces) || (!has(self.crdPolicy) && self.namespacePolicy == 'Keep')"
            - message: "target.cluster takes deletionPolicy: Delete, and no serviceAccount, crdPolicy, inUsePolicy or namespacePolicy"
              rule: "!has(self.target.cluster) || (has(self.deletionPolicy) && self.deletionPolicy == 'Delete' && !has(self.serviceAccount) && !has(self.crdPolicy) && !has(self.inUsePolicy) && self.namespacePolicy == 'Keep')"
            - message: "target.entries deletes nothing: write deletionPolicy: Orphan, and no crdPolicy"
              rule: "!(has(self.target.entries) && size(self.target.entries) > 0) || (has(self.deletionPolicy) && self.deletionPolicy == 'Orphan' && !has(self.crdPolicy))"
            - message: "handOver needs deletionPolicy: Orphan, and a target that is the install of a GitOps tool"
              rule: "!has(self.handOver) || (has(self.deletionPolicy) && self.deletionPolicy == 'Orphan' && ((has(self.target.profiles) && size(self.target.profiles) > 0) || (has(self.target.apiGroups) && size(self.target.apiGroups) > 0) || (has(self.target.crds) && size(self.target.crds) > 0) || (has(self.target.workloads) && size(self.target.workloads) > 0) || (has(self.target.also) && size(self.target.also) > 0) || (has(self.target.roots) && size(self.target.roots) > 0) || has(self.target.helmRelease) || has(self.target.selector)))"
            - message: "helmHooks Run needs target.helmRelease and deletionPolicy: Delete; otherwise write helmHooks: Skip"
              rule: "!has(self.helmHooks) || self.helmHooks == 'Skip' || (has(self.deletionPolicy) && self.deletionPolicy == 'Delete' && (has(self.target.helmRelease) || (has(self.target.also) && self.target.also.exists(p, has(p.helmRelease)))))"
            - message: "namespacePolicy is about the install namespace: write target.installNamespace, or remove namespacePolicy"
              rule: self.namespacePolicy == 'Keep' || has(self.target.installNamespace)
          status:
            default:
              observedGeneration: -1
            description: How far the teardown has come, and what holds it up.
            nullable: true
            properties:
              conditions:
                description: >-
                  Planned, one for each phase, Complete, and Ready, Reconciling and Stalled as in
                  kstatus.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              message:
                description: What is happening, in one line.
                type: string
              observedGeneration:
                default: -1
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              phase:
                description: |-
                  Planning, Planned, SuspendingSources, DrainingFinalizers, DeletingResources, DeletingCRDs,
                  ReleasingNamespace, Succeeded or Skipped. More may be added.
                nullable: true
                type: string
              plan:
                description: What the teardown does.
                nullable: true
                properties:
                  blockers:
                    description: The first 50 reasons why the plan cannot run. With any, no target is written to.
                    items:
                      description: Something to know about one object, or about the request if it names none.
                      properties:
                        apiVersion:
                          description: The object's API version.
                          type: string
                        finalizers:
                          description: The finalizers that hold it.
                          items:
                            type: string
                          type: array
                        kind:
                          description: The object's kind.
                          type: string
                        message:
                          description: The cause, in a sentence.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace.
                          type: string
                        reason:
                          description: A fixed word for the cause. More may be added.
                          type: string
                        remedy:
                          description: What to do about it.
                          type: string
                        since:
                          description: When its deletion began.
                          format: date-time
                          nullable: true
                          type: string
                        ways:
                          description: >-
                            The same for programs, where there is a command or a choice. Any one way is
                            enough.
                          items:
                            properties:
                              commands:
                                description: The commands to run, in order.
                                items:
                                  properties:
                                    args:
                                      description: Its arguments, not quoted.
                                      items:
                                        type: string
                                      type: array
                                    program:
                                      description: kubectl or teardown.
                                      type: string
                                  required:
                                  - args
                                  - program
                                  type: object
                                type: array
                              text:
                                description: What it does, in words.
                                type: string
                            type: object
                          type: array
                      required:
                      - message
                      - reason
                      type: object
                    type: array
                  counts:
                    description: How many objects of each kind get each action.
                    items:
                      properties:
                        action:
                          description: Such as Suspend, Detach, Orphan, Delete or Keep.
                          type: string
                        count:
                          description: How many objects.
                          format: uint
                          minimum: 0.0
                          type: integer
                        group:
                          description: The API group; absent for the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                      required:
                      - action
                      - count
                      - kind
                      type: object
                    type: array
                  digest:
                    description: Identifies the plan; give it as spec.approvedPlan.
                    type: string
                  kept:
                    description: The first 50 of them, each with the reason.
                    items:
                      description: Something to know about one object, or about the request if it names none.
                      properties:
                        apiVersion:
                          description: The object's API version.
                          type: string
                        finalizers:
                          description: The finalizers that hold it.
                          items:
                            type: string
                          type: array
                        kind:
                          description: The object's kind.
                          type: string
                        message:
                          description: The cause, in a sentence.
                          type: string
                        name:
                          description: The object's name.
                          type: string
                        namespace:
                          description: The object's namespace.
                          type: string
                        reason:
                          description: A fixed word for the cause. More may be added.
                          type: string
                        remedy:
                          description: What to do about it.
                          type: string
                        since:
                          description: When its deletion began.
                          format: date-time
                          nullable: true
                          type: string
                        ways:
                          description: >-
                            The same for programs, where there is a command or a choice. Any one way is
                            enough.
                          items:
                            properties:
                              commands:
                                description: The commands to run, in order.
                                items:
                                  properties:
                                    args:
                                      description: Its arguments, not quoted.
                                      items:
                                        type: string
                                      type: array
                                    program:
                                      description: kubectl or teardown.
                                      type: string
                                  required:
                                  - args
                                  - program
                                  type: object
                                type: array
                              text:
                                description: What it does, in words.
                                type: string
                            type: object
                          type: array
                      required:
                      - message
                      - reason
                      type: object
                    type: array
                  keptCount:
                    description: How many objects stay that belong to the target, or may.
                    format: uint
                    minimum: 0.0
                    nullable: true
                    type: integer
                  phases:
                    description: The phases that have something to do.
                    items:
                      type: string
                    type: array
                  warnings:
                    description: The first 50 things to know before it runs.
                    items:
                      type: string
                    type: array
                required:
                - digest
                type: object
              progress:
                description: How many of the objects that the plan removes are gone.
                nullable: true
                properties:
                  removed:
                    description: How many of them were seen gone.
                    format: uint
                    minimum: 0.0
                    type: integer
                  summary:
                    description: Both, as removed/total.
                    type: string
                  total:
                    description: How many objects the plan removes.
                    format: uint
                    minimum: 0.0
                    type: integer
                required:
                - removed
                - summary
                - total
                type: object
              record:
                description: The Secret that heads the backup, as namespace/name. Set before the first write.
                nullable: true
                type: string
              skippedCleanupCount:
                description: How many cleanups did not run.
                format: uint
                minimum: 0.0
                nullable: true
                type: integer
              skippedCleanups:
                description: The first 50 of them.
                items:
                  description: Something to know about one object, or about the request if it names none.
                  properties:
                    apiVersion:
                      description: The object's API version.
                      type: string
                    finalizers:
                      description: The finalizers that hold it.
                      items:
                        type: string
                      type: array
                    kind:
                      description: The object's kind.
                      type: string
                    message:
                      description: The cause, in a sentence.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: The object's namespace.
                      type: string
                    reason:
                      description: A fixed word for the cause. More may be added.
                      type: string
                    remedy:
                      description: What to do about it.
                      type: string
                    since:
                      description: When its deletion began.
                      format: date-time
                      nullable: true
                      type: string
                    ways:
                      description: >-
                        The same for programs, where there is a command or a choice. Any one way is
                        enough.
                      items:
                        properties:
                          commands:
                            description: The commands to run, in order.
                            items:
                              properties:
                                args:
                                  description: Its arguments, not quoted.
                                  items:
                                    type: string
                                  type: array
                                program:
                                  description: kubectl or teardown.
                                  type: string
                              required:
                              - args
                              - program
                              type: object
                            type: array
                          text:
                            description: What it does, in words.
                            type: string
                        type: object
                      type: array
                  required:
                  - message
                  - reason
                  type: object
                type: array
              state:
                description: >-
                  Running, Blocked or Stuck with the reason, Paused, DryRunPassed, Done or
                  Skipped. It is for people.
                type: string
              stuck:
                description: The first 50 stuck objects, root causes first.
                items:
                  description: Something to know about one object, or about the request if it names none.
                  properties:
                    apiVersion:
                      description: The object's API version.
                      type: string
                    finalizers:
                      description: The finalizers that hold it.
                      items:
                        type: string
                      type: array
                    kind:
                      description: The object's kind.
                      type: string
                    message:
                      description: The cause, in a sentence.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: The object's namespace.
                      type: string
                    reason:
                      description: A fixed word for the cause. More may be added.
                      type: string
                    remedy:
                      description: What to do about it.
                      type: string
                    since:
                      description: When its deletion began.
                      format: date-time
                      nullable: true
                      type: string
                    ways:
                      description: >-
                        The same for programs, where there is a command or a choice. Any one way is
                        enough.
                      items:
                        properties:
                          commands:
                            description: The commands to run, in order.
                            items:
                              properties:
                                args:
                                  description: Its arguments, not quoted.
                                  items:
                                    type: string
                                  type: array
                                program:
                                  description: kubectl or teardown.
                                  type: string
                              required:
                              - args
                              - program
                              type: object
                            type: array
                          text:
                            description: What it does, in words.
                            type: string
                        type: object
                      type: array
                  required:
                  - message
                  - reason
                  type: object
                type: array
              stuckCount:
                description: How many objects are stuck.
                format: uint
                minimum: 0.0
                nullable: true
                type: integer
              suspended:
                description: The first 50 of them. Each remedy resumes one.
                items:
                  description: Something to know about one object, or about the request if it names none.
                  properties:
                    apiVersion:
                      description: The object's API version.
                      type: string
                    finalizers:
                      description: The finalizers that hold it.
                      items:
                        type: string
                      type: array
                    kind:
                      description: The object's kind.
                      type: string
                    message:
                      description: The cause, in a sentence.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: The object's namespace.
                      type: string
                    reason:
                      description: A fixed word for the cause. More may be added.
                      type: string
                    remedy:
                      description: What to do about it.
                      type: string
                    since:
                      description: When its deletion began.
                      format: date-time
                      nullable: true
                      type: string
                    ways:
                      description: >-
                        The same for programs, where there is a command or a choice. Any one way is
                        enough.
                      items:
                        properties:
                          commands:
                            description: The commands to run, in order.
                            items:
                              properties:
                                args:
                                  description: Its arguments, not quoted.
                                  items:
                                    type: string
                                  type: array
                                program:
                                  description: kubectl or teardown.
                                  type: string
                              required:
                              - args
                              - program
                              type: object
                            type: array
                          text:
                            description: What it does, in words.
                            type: string
                        type: object
                      type: array
                  required:
                  - message
                  - reason
                  type: object
                type: array
              suspendedCount:
                description: How many objects this request suspended or stopped that are still so.
                format: uint
                minimum: 0.0
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: TeardownRequest
        type: object
        x-kubernetes-validations:
        - message: >-
            the teardown has begun, so deletionPolicy may only change from Delete to
            Orphan; to destroy more, make a new request
          rule: "!has(oldSelf.status) || !has(oldSelf.status.record) || (!has(self.spec.deletionPolicy) || self.spec.deletionPolicy == 'Orphan' || oldSelf.spec.deletionPolicy == 'Delete')"
        - message: >-
            the teardown has begun, so crdPolicy may only change towards Keep; to destroy
            more, make a new request
          rule: "!has(oldSelf.status) || !has(oldSelf.status.record) || ((!has(self.spec.crdPolicy) ? 1 : (self.spec.crdPolicy == 'Keep' ? 0 : 2)) <= (!has(oldSelf.spec.crdPolicy) ? 1 : (oldSelf.spec.crdPolicy == 'Keep' ? 0 : 2)))"
        - message: >-
            the teardown has begun, so namespacePolicy may only change towards Keep; to
            destroy more, make a new request
          rule: "!has(oldSelf.status) || !has(oldSelf.status.record) || (self.spec.namespacePolicy == 'Keep' || oldSelf.spec.namespacePolicy == 'Delete' || self.spec.namespacePolicy == oldSelf.spec.namespacePolicy)"
        - message: >-
            the teardown has begun, so orphan may only gain entries; to destroy more, make
            a new request
          rule: "!has(oldSelf.status) || !has(oldSelf.status.record) || (!has(oldSelf.spec.orphan) || (has(self.spec.deletionPolicy) && self.spec.deletionPolicy == 'Orphan') || oldSelf.spec.orphan.all(o, has(self.spec.orphan) && self.spec.orphan.exists(n, n == o)))"
        - message: >-
            the teardown has begun, so inUsePolicy may not change to Delete; to destroy
            more, make a new request
          rule: "!has(oldSelf.status) || !has(oldSelf.status.record) || (!(has(self.spec.inUsePolicy) && self.spec.inUsePolicy == 'Delete') || (has(oldSelf.spec.inUsePolicy) && oldSelf.spec.inUsePolicy == 'Delete'))"
        - message: >-
            the teardown has begun, so helmHooks may not change to Run; to destroy more,
            make a new request
          rule: "!has(oldSelf.status) || !has(oldSelf.status.record) || (!(has(self.spec.helmHooks) && self.spec.helmHooks == 'Run') || (has(oldSelf.spec.helmHooks) && oldSelf.spec.helmHooks == 'Run'))"
    served: true
    storage: true
    subresources:
      status: {}
