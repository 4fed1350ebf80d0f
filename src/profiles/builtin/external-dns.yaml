apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: external-dns
spec:
  checkedVersion: external-dns 0.22.0
  # A cluster often has several installs, which scan tells apart by the general rules.
  waitAfter:
    workloads:
      - {app.kubernetes.io/name: external-dns}
      - {app: external-dns}
    kinds:
      - {group: "", kinds: [Service]}
      - {group: networking.k8s.io, kinds: [Ingress]}
      - {group: gateway.networking.k8s.io, kinds: [Gateway]}
      - {group: externaldns.k8s.io, kinds: [DNSEndpoint]}
    duration: 70s
    intervalFlag: --interval
    unlessFlags: [--policy=upsert-only, --policy=create-only, --dry-run]
  kinds:
    - match: {group: externaldns.k8s.io, kinds: [DNSEndpoint]}
      holds: {what: DnsRecords}
    - match: {group: "", kinds: [Service]}
      holds:
        what: DnsRecords
        when:
          - [{path: "metadata.annotations[external-dns.alpha.kubernetes.io/hostname]", is: ["*"]}]
          - [{path: "metadata.annotations[external-dns.alpha.kubernetes.io/internal-hostname]", is: ["*"]}]
          - [{path: "metadata.annotations[external-dns.kubernetes.io/hostname]", is: ["*"]}]
          - [{path: "metadata.annotations[external-dns.kubernetes.io/internal-hostname]", is: ["*"]}]
