# Rendered from charts/teardown by `make manifests`. Do not edit.
---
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
---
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
---
# Without this policy the operator acts on nothing.
# Defaults are spelled out, or a second tool that applies this file would see a conflict.
# The first annotation asks AKS not to add exemptions to admission rules.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [teardown.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [teardownrequests, teardownrequests/status]
        scope: "*"
      - apiGroups: [teardown.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [teardownprofiles]
        scope: "*"
  variables:
    # Three checks in one expression would pass the API server's limit on its cost.
    - {name: mayList, expression: "authorizer.group('*').resource('*').check('list').allowed()"}
    - {name: mayPatch, expression: "authorizer.group('*').resource('*').check('patch').allowed()"}
    - {name: mayDelete, expression: "authorizer.group('*').resource('*').check('delete').allowed()"}
    - name: admin
      expression: variables.mayList && variables.mayPatch && variables.mayDelete
    - name: isSpec
      expression: >-
        request.resource.resource == 'teardownrequests' && request.?subResource.orValue('') == ''
    - name: unchanged
      expression: >-
        oldObject != null && object.spec == oldObject.spec &&
        object.metadata.?annotations[?'teardown.dev/admitted'].orValue('') ==
        oldObject.metadata.?annotations[?'teardown.dev/admitted'].orValue('')
  validations:
    - expression: variables.isSpec || variables.admin
      reason: Forbidden
      message: >-
        only someone who may list, patch and delete everything may write a TeardownProfile or a request's status
    - expression: >-
        !variables.isSpec || variables.unchanged ||
        (has(object.spec.serviceAccount) &&
        authorizer.group('').resource('serviceaccounts').namespace(object.spec.serviceAccount['namespace']).name(object.spec.serviceAccount.name).check('impersonate').allowed())
        || variables.admin
      reason: Forbidden
      message: >-
        a request acts with the operator's rights, which you lack: write a spec.serviceAccount that you may impersonate
    - expression: >-
        !variables.isSpec || oldObject == null || variables.unchanged ||
        (has(oldObject.spec.serviceAccount) &&
        authorizer.group('').resource('serviceaccounts').namespace(oldObject.spec.serviceAccount['namespace']).name(oldObject.spec.serviceAccount.name).check('impersonate').allowed())
        || variables.admin
      reason: Forbidden
      message: >-
        this request acts with rights that you lack, so you may not change it: make one of your own
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: records.teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchExpressions:
        - key: teardown.dev/request-uid
          operator: Exists
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [secrets]
        scope: "*"
  variables:
    - {name: mayList, expression: "authorizer.group('*').resource('*').check('list').allowed()"}
    - {name: mayPatch, expression: "authorizer.group('*').resource('*').check('patch').allowed()"}
    - {name: mayDelete, expression: "authorizer.group('*').resource('*').check('delete').allowed()"}
  validations:
    - expression: variables.mayList && variables.mayPatch && variables.mayDelete
      reason: Forbidden
      message: only someone who may list, patch and delete everything may write a teardown's record
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: teardown.dev
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: records.teardown.dev
  labels:
    app.kubernetes.io/part-of: teardown
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: records.teardown.dev
  validationActions: [Deny]
