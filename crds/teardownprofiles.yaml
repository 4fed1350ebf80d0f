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
  name: teardownprofiles.teardown.dev
spec:
  group: teardown.dev
  names:
    kind: TeardownProfile
    plural: teardownprofiles
    singular: teardownprofile
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "Describes how to find and remove one product. Experimental: the schema may change."
        properties:
          spec:
            description: "What is known about a product. Experimental: the schema may change."
            properties:
              checkedVersion:
                default: ""
                description: The versions of the product that this was checked against. The plan shows it.
                type: string
              finalizers:
                default: []
                description: Patterns for the product's finalizers.
                items:
                  pattern: "[a-zA-Z0-9]"
                  type: string
                maxItems: 64
                type: array
              install:
                default:
                  alsoStop: []
                  apiGroups: []
                  keeps: []
                  namespaceLabels: []
                  objects: []
                  selectors: []
                description: How to find the install, when a request selects this profile.
                properties:
                  alsoStop:
                    default: []
                    description: |-
                      Workloads, in any namespace, that the operator made and that act on its kinds. Under
                      Orphan they are stopped with the controllers, and kept.
                    items:
                      properties:
                        group:
                          default: ""
                          description: The API group. Empty for the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          default: {}
                          description: Labels that it must have.
                          type: object
                        name:
                          description: A pattern for the name, in which $namespace stands for the install namespace.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace.
                          nullable: true
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                  apiGroups:
                    default: []
                    description: Groups whose CRDs are all the product's. *.example.com matches subgroups.
                    items:
                      pattern: ^(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)+$
                      type: string
                    type: array
                  keeps:
                    default: []
                    description: |-
                      What the product makes without an owner reference and must not be lost, in any namespace.
                      It is never taken as install, and under Orphan it blocks its namespace's deletion.
                    items:
                      properties:
                        group:
                          default: ""
                          description: The API group. Empty for the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          default: {}
                          description: Labels that it must have.
                          type: object
                        name:
                          description: A pattern for the name, in which $namespace stands for the install namespace.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace.
                          nullable: true
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                  namespaceLabels:
                    default: []
                    description: Keys of the labels that the installer puts on its namespace.
                    items:
                      type: string
                    type: array
                  objects:
                    default: []
                    description: |-
                      More of the install, such as single CRDs, Leases and what it makes at run time. Namespaced
                      ones are looked for in the install namespace unless they say otherwise.
                    items:
                      properties:
                        group:
                          default: ""
                          description: The API group. Empty for the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          default: {}
                          description: Labels that it must have.
                          type: object
                        name:
                          description: A pattern for the name, in which $namespace stands for the install namespace.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace.
                          nullable: true
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                  selectors:
                    default: []
                    description: |-
                      Label sets, any of which marks the install as target.selector would. Values may hold *,
                      and $namespace stands for the install namespace.
                    items:
                      additionalProperties:
                        type: string
                      type: object
                    type: array
                type: object
              keepCrdsBecause:
                description: |-
                  Why what the product made is harmed when its custom resources go, even under Orphan. With
                  this, scan writes crdPolicy Keep, and these words as a comment.
                nullable: true
                type: string
              kinds:
                default: []
                description: |-
                  Knowledge about kinds, which applies wherever they are met. Entries that match one kind
                  add up; of a single setting, the first wins.
                items:
                  properties:
                    cleansUpUnasked:
                      default: []
                      description: |-
                        When the controller destroys something on seeing the object go, finalizer or not. Such an
                        object is orphaned only after its controller has stopped.
                      items:
                        items:
                          description: Compares the values at a path, as text and ignoring case.
                          properties:
                            is:
                              default: []
                              description: >-
                                Patterns, one of which a value must match. "*" asks only that the field is
                                there.
                              items:
                                type: string
                              type: array
                            isNot:
                              default: []
                              description: Patterns, none of which any value may match. An absent field passes.
                              items:
                                type: string
                              type: array
                            path:
                              description: The field.
                              pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                              type: string
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: "tests nothing: write is or isNot"
                            rule: size(self.is) + size(self.isNot) > 0
                        type: array
                      type: array
                    cleanupWhen:
                      description: |-
                        When finalizing destroys something. Absent means always. Where it does not hold and a
                        needed reference is missing, the object is released without its controller.
                      items:
                        items:
                          description: Compares the values at a path, as text and ignoring case.
                          properties:
                            is:
                              default: []
                              description: >-
                                Patterns, one of which a value must match. "*" asks only that the field is
                                there.
                              items:
                                type: string
                              type: array
                            isNot:
                              default: []
                              description: Patterns, none of which any value may match. An absent field passes.
                              items:
                                type: string
                              type: array
                            path:
                              description: The field.
                              pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                              type: string
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: "tests nothing: write is or isNot"
                            rule: size(self.is) + size(self.isNot) > 0
                        type: array
                      nullable: true
                      type: array
                    controller:
                      description: >-
                        A pattern for the name of the workload that finalizes them, where the install
                        has several.
                      nullable: true
                      type: string
                    controllerRunsElsewhere:
                      default: false
                      description: >-
                        That controller may run in another cluster, so stopping the install does not
                        stop it.
                      type: boolean
                    deletesLabelled:
                      additionalProperties:
                        type: string
                      description: |-
                        Finalizing one deletes the cluster RBAC and webhook configurations that have all these
                        labels. $name and $namespace stand for its own.
                      nullable: true
                      type: object
                    edits:
                      description: Changes to make to one before it goes.
                      items:
                        properties:
                          destroysData:
                            default: false
                            description: With it, the deletion destroys data that would otherwise stay.
                            type: boolean
                          disarm:
                            description: |-
                              With destroysData: what restore sets in an object that was saved with these fields set
                              already. Absent means that it leaves them out.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          effect:
                            description: What the edit brings about, in plain words. The plan shows it.
                            type: string
                          lastMoment:
                            default: false
                            description: It is made just before its object's own deletion, and not before all deletions.
                            type: boolean
                          name:
                            description: >-
                              If it destroys data, it is made only for a request that lists profile/name in
                              allow.
                            pattern: ^[a-z0-9-]{1,63}$
                            type: string
                          set:
                            description: >-
                              The fields to set, as a merge patch. Of the metadata, only labels and
                              annotations.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          under:
                            description: "The policy under which it is made: Orphan or Delete."
                            enum:
                            - Orphan
                            - Delete
                            type: string
                          when:
                            description: A CEL expression, over self, for which objects get it. Absent means all that go.
                            nullable: true
                            type: string
                        required:
                        - effect
                        - name
                        - set
                        - under
                        type: object
                      maxItems: 16
                      type: array
                    generationAnnotation:
                      description: >-
                        An annotation that holds an object's generation on what it owns. Restore brings
                        that in line.
                      nullable: true
                      type: string
                    goesAfterStop:
                      default: false
                      description: The product's webhook refuses their deletion, so under Delete they go after it.
                      type: boolean
                    goesBefore:
                      default: []
                      description: >-
                        Under Delete, all of them are gone before any object of these kinds starts to
                        go.
                      items:
                        description: Matches the kinds that satisfy every field given.
                        properties:
                          category:
                            description: A category that the CRD declares.
                            nullable: true
                            type: string
                          group:
                            description: A pattern for the API group.
                            maxLength: 253
                            nullable: true
                            type: string
                          kinds:
                            default: []
                            description: Names of kinds.
                            items:
                              type: string
                            type: array
                        type: object
                        x-kubernetes-validations:
                        - message: "would match every kind: write a group, kinds or a category"
                          rule: >-
                            size(self.kinds) > 0 || has(self.category) || (has(self.group) &&
                            self.group.matches('[a-zA-Z0-9]'))
                      maxItems: 32
                      type: array
                    holds:
                      description: |-
                        What they stand for outside the cluster. target.cluster deletes them, finalizer or not, and
                        names those for which cleanupWhen does not hold as staying.
                      nullable: true
                      properties:
                        what:
                          description: >-
                            Clusters, Databases, Disks, Snapshots, Instances, Balancers, DnsRecords or
                            Other.
                          enum:
                          - Clusters
                          - Databases
                          - Disks
                          - Snapshots
                          - Instances
                          - Balancers
                          - DnsRecords
                          - Other
                          type: string
                        when:
                          description: Only where this holds of the object.
                          items:
                            items:
                              description: Compares the values at a path, as text and ignoring case.
                              properties:
                                is:
                                  default: []
                                  description: >-
                                    Patterns, one of which a value must match. "*" asks only that the field is
                                    there.
                                  items:
                                    type: string
                                  type: array
                                isNot:
                                  default: []
                                  description: Patterns, none of which any value may match. An absent field passes.
                                  items:
                                    type: string
                                  type: array
                                path:
                                  description: The field.
                                  pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                  type: string
                              required:
                              - path
                              type: object
                              x-kubernetes-validations:
                              - message: "tests nothing: write is or isNot"
                                rule: size(self.is) + size(self.isNot) > 0
                            type: array
                          nullable: true
                          type: array
                      required:
                      - what
                      type: object
                    installs:
                      default: false
                      description: What they own is an install (controllers and CRDs), not a workload.
                      type: boolean
                    manages:
                      description: They apply other objects, and would put them back.
                      nullable: true
                      properties:
                        byOwner:
                          default: false
                          description: It manages what it owns by owner reference.
                          type: boolean
                        fieldManagers:
                          description: The names under which it appears in managed fields, for handOver.
                          items:
                            type: string
                          type: array
                        helmStorageNamespace:
                          description: "For one that makes a Helm release: the field that names the namespace of the records."
                          nullable: true
                          pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                          type: string
                        ignoreAnnotations:
                          additionalProperties:
                            type: string
                          default: {}
                          description: Annotations that make it leave one applied object as it is.
                          type: object
                        inventory:
                          description: Where it lists what it applied. Without entries there, its marks are used.
                          nullable: true
                          properties:
                            after:
                              default: false
                              description: >-
                                The referrer goes after the referent instead, which goesBefore then does not
                                hold back.
                              type: boolean
                            default:
                              description: The name to assume when the field is absent.
                              nullable: true
                              type: string
                            deletesWhen:
                              description: |-
                                Finalizing the referrer deletes the referent, when this holds of the referent's kind,
                                metadata and spec. [[]] means always.
                              items:
                                items:
                                  description: Compares the values at a path, as text and ignoring case.
                                  properties:
                                    is:
                                      default: []
                                      description: >-
                                        Patterns, one of which a value must match. "*" asks only that the field is
                                        there.
                                      items:
                                        type: string
                                      type: array
                                    isNot:
                                      default: []
                                      description: Patterns, none of which any value may match. An absent field passes.
                                      items:
                                        type: string
                                      type: array
                                    path:
                                      description: The field.
                                      pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                      type: string
                                  required:
                                  - path
                                  type: object
                                  x-kubernetes-validations:
                                  - message: "tests nothing: write is or isNot"
                                    rule: size(self.is) + size(self.isNot) > 0
                                type: array
                              nullable: true
                              type: array
                            finalizer:
                              description: |-
                                A finalizer that the referrer's controller puts on the referent, with $name for the
                                referrer's name. It is removed when the referrer is released without its controller.
                              nullable: true
                              type: string
                            follows:
                              default: false
                              description: The referrer is a companion that goes with the referent.
                              type: boolean
                            group:
                              description: A pattern for the referent's group. Absent means any.
                              nullable: true
                              type: string
                            kind:
                              description: The referent's kind.
                              nullable: true
                              type: string
                            needed:
                              default: false
                              description: |-
                                The referrer cannot be finalized without the referent, unless it marks the reference
                                optional: true.
                              type: boolean
                            path:
                              description: |-
                                Leads to a name, to namespace/name, to namespace_name_group_Kind, or to an object with a
                                name and perhaps a kind, namespace, group or apiVersion, which override the fields here.
                              pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                              type: string
                            skipsIfMissing:
                              default: false
                              description: |-
                                Without a needed referent the controller skips the cleanup instead of waiting, so the
                                referrer is held back until it is there.
                              type: boolean
                            takes:
                              additionalProperties:
                                type: string
                              description: The referent is a companion that goes with the referrer, if it has these labels.
                              nullable: true
                              type: object
                            when:
                              description: The reference counts only when this holds of the referrer.
                              items:
                                items:
                                  description: Compares the values at a path, as text and ignoring case.
                                  properties:
                                    is:
                                      default: []
                                      description: >-
                                        Patterns, one of which a value must match. "*" asks only that the field is
                                        there.
                                      items:
                                        type: string
                                      type: array
                                    isNot:
                                      default: []
                                      description: Patterns, none of which any value may match. An absent field passes.
                                      items:
                                        type: string
                                      type: array
                                    path:
                                      description: The field.
                                      pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                      type: string
                                  required:
                                  - path
                                  type: object
                                  x-kubernetes-validations:
                                  - message: "tests nothing: write is or isNot"
                                    rule: size(self.is) + size(self.isNot) > 0
                                type: array
                              nullable: true
                              type: array
                          required:
                          - path
                          type: object
                        labelFrom:
                          description: The field that holds, as key=value, the label that it puts on what it applies.
                          nullable: true
                          pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                          type: string
                        maySpare:
                          default: []
                          description: |-
                            What only some versions prune, or only once someone approves; tested as spares is. It is
                            kept, and the rest of the inventory is deleted for the manager.
                          items:
                            items:
                              description: Compares the values at a path, as text and ignoring case.
                              properties:
                                is:
                                  default: []
                                  description: >-
                                    Patterns, one of which a value must match. "*" asks only that the field is
                                    there.
                                  items:
                                    type: string
                                  type: array
                                isNot:
                                  default: []
                                  description: Patterns, none of which any value may match. An absent field passes.
                                  items:
                                    type: string
                                  type: array
                                path:
                                  description: The field.
                                  pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                  type: string
                              required:
                              - path
                              type: object
                              x-kubernetes-validations:
                              - message: "tests nothing: write is or isNot"
                                rule: size(self.is) + size(self.isNot) > 0
                            type: array
                          type: array
                        nameLabel:
                          description: The label in which it writes its name on what it applies.
                          nullable: true
                          type: string
                        namesHelmRelease:
                          default: false
                          description: >-
                            It installs the Helm release of its own name, in the namespace that
                            helmStorageNamespace gives.
                          type: boolean
                        namespaceLabel:
                          description: The label in which it writes its namespace.
                          nullable: true
                          type: string
                        prunesWhen:
                          default: []
                          description: When deleting it deletes what it applied. Empty means never; [[]] means always.
                          items:
                            items:
                              description: Compares the values at a path, as text and ignoring case.
                              properties:
                                is:
                                  default: []
                                  description: >-
                                    Patterns, one of which a value must match. "*" asks only that the field is
                                    there.
                                  items:
                                    type: string
                                  type: array
                                isNot:
                                  default: []
                                  description: Patterns, none of which any value may match. An absent field passes.
                                  items:
                                    type: string
                                  type: array
                                path:
                                  description: The field.
                                  pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                  type: string
                              required:
                              - path
                              type: object
                              x-kubernetes-validations:
                              - message: "tests nothing: write is or isNot"
                                rule: size(self.is) + size(self.isNot) > 0
                            type: array
                          type: array
                        remoteWhen:
                          default: []
                          description: When it applies to another cluster, so that nothing here is its.
                          items:
                            items:
                              description: Compares the values at a path, as text and ignoring case.
                              properties:
                                is:
                                  default: []
                                  description: >-
                                    Patterns, one of which a value must match. "*" asks only that the field is
                                    there.
                                  items:
                                    type: string
                                  type: array
                                isNot:
                                  default: []
                                  description: Patterns, none of which any value may match. An absent field passes.
                                  items:
                                    type: string
                                  type: array
                                path:
                                  description: The field.
                                  pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                  type: string
                              required:
                              - path
                              type: object
                              x-kubernetes-validations:
                              - message: "tests nothing: write is or isNot"
                                rule: size(self.is) + size(self.isNot) > 0
                            type: array
                          type: array
                        spares:
                          default: []
                          description: |-
                            What it does not prune: tested on the applied object's kind and metadata, with the manager
                            under the key manager.
                          items:
                            items:
                              description: Compares the values at a path, as text and ignoring case.
                              properties:
                                is:
                                  default: []
                                  description: >-
                                    Patterns, one of which a value must match. "*" asks only that the field is
                                    there.
                                  items:
                                    type: string
                                  type: array
                                isNot:
                                  default: []
                                  description: Patterns, none of which any value may match. An absent field passes.
                                  items:
                                    type: string
                                  type: array
                                path:
                                  description: The field.
                                  pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                  type: string
                              required:
                              - path
                              type: object
                              x-kubernetes-validations:
                              - message: "tests nothing: write is or isNot"
                                rule: size(self.is) + size(self.isNot) > 0
                            type: array
                          type: array
                        takeoverSkips:
                          description: >-
                            What is skipped when its inventory is deleted for it, such as "its delete
                            hooks".
                          nullable: true
                          type: string
                        trackingAnnotation:
                          description: An annotation that starts with its name, or namespace_name, up to a colon.
                          nullable: true
                          type: string
                      type: object
                    match:
                      description: The kinds that this is about. The profile's finalizers are their own.
                      properties:
                        category:
                          description: A category that the CRD declares.
                          nullable: true
                          type: string
                        group:
                          description: A pattern for the API group.
                          maxLength: 253
                          nullable: true
                          type: string
                        kinds:
                          default: []
                          description: Names of kinds.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: "would match every kind: write a group, kinds or a category"
                        rule: >-
                          size(self.kinds) > 0 || has(self.category) || (has(self.group) &&
                          self.group.matches('[a-zA-Z0-9]'))
                    mayDeleteLabelled:
                      additionalProperties:
                        type: string
                      description: |-
                        When one goes under Delete, its controller may delete the objects, of any kind, that have
                        all these labels. They are backed up. $name and $namespace stand for its own.
                      nullable: true
                      type: object
                    notRestored:
                      description: Those that restore leaves out and names, since making them again would do harm.
                      nullable: true
                      properties:
                        because:
                          description: Why, in plain words.
                          type: string
                        when:
                          description: Only where this holds of the saved object.
                          items:
                            items:
                              description: Compares the values at a path, as text and ignoring case.
                              properties:
                                is:
                                  default: []
                                  description: >-
                                    Patterns, one of which a value must match. "*" asks only that the field is
                                    there.
                                  items:
                                    type: string
                                  type: array
                                isNot:
                                  default: []
                                  description: Patterns, none of which any value may match. An absent field passes.
                                  items:
                                    type: string
                                  type: array
                                path:
                                  description: The field.
                                  pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                  type: string
                              required:
                              - path
                              type: object
                              x-kubernetes-validations:
                              - message: "tests nothing: write is or isNot"
                                rule: size(self.is) + size(self.isNot) > 0
                            type: array
                          type: array
                      required:
                      - because
                      - when
                      type: object
                    references:
                      default: []
                      description: |-
                        Fields that refer to other objects. An object goes before what it refers to. With none
                        listed, conventions such as a field ending in Ref are used.
                      items:
                        properties:
                          after:
                            default: false
                            description: >-
                              The referrer goes after the referent instead, which goesBefore then does not
                              hold back.
                            type: boolean
                          default:
                            description: The name to assume when the field is absent.
                            nullable: true
                            type: string
                          deletesWhen:
                            description: |-
                              Finalizing the referrer deletes the referent, when this holds of the referent's kind,
                              metadata and spec. [[]] means always.
                            items:
                              items:
                                description: Compares the values at a path, as text and ignoring case.
                                properties:
                                  is:
                                    default: []
                                    description: >-
                                      Patterns, one of which a value must match. "*" asks only that the field is
                                      there.
                                    items:
                                      type: string
                                    type: array
                                  isNot:
                                    default: []
                                    description: Patterns, none of which any value may match. An absent field passes.
                                    items:
                                      type: string
                                    type: array
                                  path:
                                    description: The field.
                                    pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                    type: string
                                required:
                                - path
                                type: object
                                x-kubernetes-validations:
                                - message: "tests nothing: write is or isNot"
                                  rule: size(self.is) + size(self.isNot) > 0
                              type: array
                            nullable: true
                            type: array
                          finalizer:
                            description: |-
                              A finalizer that the referrer's controller puts on the referent, with $name for the
                              referrer's name. It is removed when the referrer is released without its controller.
                            nullable: true
                            type: string
                          follows:
                            default: false
                            description: The referrer is a companion that goes with the referent.
                            type: boolean
                          group:
                            description: A pattern for the referent's group. Absent means any.
                            nullable: true
                            type: string
                          kind:
                            description: The referent's kind.
                            nullable: true
                            type: string
                          needed:
                            default: false
                            description: |-
                              The referrer cannot be finalized without the referent, unless it marks the reference
                              optional: true.
                            type: boolean
                          path:
                            description: |-
                              Leads to a name, to namespace/name, to namespace_name_group_Kind, or to an object with a
                              name and perhaps a kind, namespace, group or apiVersion, which override the fields here.
                            pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                            type: string
                          skipsIfMissing:
                            default: false
                            description: |-
                              Without a needed referent the controller skips the cleanup instead of waiting, so the
                              referrer is held back until it is there.
                            type: boolean
                          takes:
                            additionalProperties:
                              type: string
                            description: The referent is a companion that goes with the referrer, if it has these labels.
                            nullable: true
                            type: object
                          when:
                            description: The reference counts only when this holds of the referrer.
                            items:
                              items:
                                description: Compares the values at a path, as text and ignoring case.
                                properties:
                                  is:
                                    default: []
                                    description: >-
                                      Patterns, one of which a value must match. "*" asks only that the field is
                                      there.
                                    items:
                                      type: string
                                    type: array
                                  isNot:
                                    default: []
                                    description: Patterns, none of which any value may match. An absent field passes.
                                    items:
                                      type: string
                                    type: array
                                  path:
                                    description: The field.
                                    pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                                    type: string
                                required:
                                - path
                                type: object
                                x-kubernetes-validations:
                                - message: "tests nothing: write is or isNot"
                                  rule: size(self.is) + size(self.isNot) > 0
                              type: array
                            nullable: true
                            type: array
                        required:
                        - path
                        type: object
                      type: array
                    restoreStatus:
                      description: |-
                        The fields of status that restore puts back. Absent means all but conditions and
                        observedGeneration.
                      items:
                        type: string
                      nullable: true
                      type: array
                    source:
                      default: false
                      description: |-
                        They bring new content into the cluster, so Delete suspends them first. Needs a Harmless
                        switch.
                      type: boolean
                    stopsByDeletion:
                      default: false
                      description: |-
                        They restart the controllers that they own and have no switch, so deleting them is how
                        those controllers are stopped.
                      type: boolean
                    suspend:
                      description: How to make the controller leave one alone.
                      nullable: true
                      properties:
                        onDelete:
                          description: "What deleting a suspended object does to its cleanup: Harmless, Skips or Hangs."
                          enum:
                          - Harmless
                          - Skips
                          - Hangs
                          type: string
                        path:
                          description: "The field to set: one of spec, or an annotation or label."
                          pattern: ^(spec|metadata\.(annotations|labels))(\.[\pL\pN_-]+|\[[^\]]+\])+$
                          type: string
                        stillCreates:
                          default: false
                          description: >-
                            The switch stops changes to what the object manages, but not its being made
                            again.
                          type: boolean
                        value:
                          description: Its value. Outside metadata, "true" and "false" are booleans.
                          type: string
                      required:
                      - onDelete
                      - path
                      - value
                      type: object
                  required:
                  - match
                  type: object
                maxItems: 128
                type: array
              managerMarks:
                description: |-
                  The marks of a manager that cannot be suspended from inside the cluster. It would put a
                  target that has one back, so that blocks the plan.
                items:
                  properties:
                    key:
                      description: The key of the label or annotation.
                      type: string
                    manager:
                      description: The manager's name, as it stands in a sentence.
                      type: string
                    place:
                      description: Whether the mark is a Label or an Annotation.
                      enum:
                      - Label
                      - Annotation
                      type: string
                    remedy:
                      description: How to make the manager let go of an object without deleting it, in plain words.
                      type: string
                    unless:
                      default: []
                      description: When the mark is another's after all, tested on the object's kind and metadata.
                      items:
                        items:
                          description: Compares the values at a path, as text and ignoring case.
                          properties:
                            is:
                              default: []
                              description: >-
                                Patterns, one of which a value must match. "*" asks only that the field is
                                there.
                              items:
                                type: string
                              type: array
                            isNot:
                              default: []
                              description: Patterns, none of which any value may match. An absent field passes.
                              items:
                                type: string
                              type: array
                            path:
                              description: The field.
                              pattern: ^[\pL\pN_-]+(\[[^\]]*\])*(\.[\pL\pN_-]+(\[[^\]]*\])*)*$
                              type: string
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: "tests nothing: write is or isNot"
                            rule: size(self.is) + size(self.isNot) > 0
                        type: array
                      type: array
                    values:
                      description: Patterns, one of which its value must match.
                      items:
                        type: string
                      type: array
                  required:
                  - key
                  - manager
                  - place
                  - remedy
                  - values
                  type: object
                maxItems: 16
                type: array
              onDelete:
                default: ""
                description: What Delete would destroy, in plain words. The plan shows it.
                type: string
              onOrphan:
                default: ""
                description: What could surprise after Orphan, in plain words. The plan shows it.
                type: string
              preconditions:
                description: What must hold for the product's install to go.
                items:
                  description: >-
                    Its CEL expressions can use request, which is the request's spec, and
                    installNamespace.
                  properties:
                    before:
                      default: Start
                      description: |-
                        When it is checked: before the Start, before any Deletion but after the edits, or before
                        the controllers Stop. The default is Start.
                      enum:
                      - Start
                      - Deletion
                      - Stop
                      type: string
                    blocksIfNone:
                      default: false
                      description: It also blocks while there is no such object.
                      type: boolean
                    blocksWhen:
                      description: |-
                        A CEL expression for whether one of them blocks. self is the object, with the planned edits
                        made, and goes is whether the plan removes it.
                      type: string
                    message:
                      description: What is wrong with an object that blocks, in plain words.
                      type: string
                    name:
                      description: A request passes over it by listing profile/name in allow.
                      pattern: ^[a-z0-9-]{1,63}$
                      type: string
                    objects:
                      description: The objects to look at, in any namespace unless it names one.
                      properties:
                        group:
                          default: ""
                          description: The API group. Empty for the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          default: {}
                          description: Labels that it must have.
                          type: object
                        name:
                          description: A pattern for the name, in which $namespace stands for the install namespace.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace.
                          nullable: true
                          type: string
                      required:
                      - kind
                      type: object
                    remedy:
                      description: What to do about it, in plain words.
                      type: string
                    when:
                      description: A CEL expression for whether it applies to this request. Absent means always.
                      nullable: true
                      type: string
                  required:
                  - blocksWhen
                  - message
                  - name
                  - objects
                  - remedy
                  type: object
                maxItems: 16
                type: array
              waitAfter:
                description: A cleanup with no finalizer, for which target.cluster leaves time.
                nullable: true
                properties:
                  duration:
                    description: How long it lasts, such as 70s.
                    type: string
                  intervalFlag:
                    description: |-
                      The workload's flag that sets the time between its passes, such as --interval. Where that is
                      given, the wait is that time, and as much again up to 10s.
                    nullable: true
                    type: string
                  kinds:
                    description: The wait begins when the last object of these kinds is gone.
                    items:
                      description: Matches the kinds that satisfy every field given.
                      properties:
                        category:
                          description: A category that the CRD declares.
                          nullable: true
                          type: string
                        group:
                          description: A pattern for the API group.
                          maxLength: 253
                          nullable: true
                          type: string
                        kinds:
                          default: []
                          description: Names of kinds.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: "would match every kind: write a group, kinds or a category"
                        rule: >-
                          size(self.kinds) > 0 || has(self.category) || (has(self.group) &&
                          self.group.matches('[a-zA-Z0-9]'))
                    maxItems: 32
                    type: array
                  unlessFlags:
                    description: Flags, such as --policy=upsert-only, with any of which it cleans up nothing.
                    items:
                      type: string
                    type: array
                  workloads:
                    description: >-
                      Label sets, any of which marks a workload that does the cleanup. Without one,
                      there is no wait.
                    items:
                      additionalProperties:
                        type: string
                      type: object
                    type: array
                required:
                - duration
                - kinds
                - workloads
                type: object
            type: object
        required:
        - spec
        title: TeardownProfile
        type: object
    served: true
    storage: true
