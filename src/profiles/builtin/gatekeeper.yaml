apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: gatekeeper
spec:
  checkedVersion: Gatekeeper 3.24.0-beta.0
  onDelete: >-
    Every constraint and mutator goes, with the CRDs and ValidatingAdmissionPolicies that were made from
    them. Nothing is enforced any more.
  onOrphan: >-
    Its webhooks no longer enforce or mutate anything. ValidatingAdmissionPolicies that it made take
    its constraints as parameters, and allow everything once those are gone.
  install:
    apiGroups:
      - templates.gatekeeper.sh
      - constraints.gatekeeper.sh
      - config.gatekeeper.sh
      - connection.gatekeeper.sh
      - expansion.gatekeeper.sh
      - externaldata.gatekeeper.sh
      - mutations.gatekeeper.sh
      - status.gatekeeper.sh
      - syncset.gatekeeper.sh
    selectors:
      - {gatekeeper.sh/system: "yes"}
    namespaceLabels: [admission.gatekeeper.sh/ignore, gatekeeper.sh/system]
  kinds:
    # Each Pod writes these again for as long as it runs.
    - match: {group: status.gatekeeper.sh}
      restoreStatus: []
    # A template owns its constraints' CRD, and not the constraints.
    - match: {group: constraints.gatekeeper.sh}
      goesBefore:
        - {group: templates.gatekeeper.sh, kinds: [ConstraintTemplate]}
