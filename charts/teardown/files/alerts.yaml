groups:
  - name: teardown
    rules:
      - alert: TeardownStalled
        expr: max(teardown_requests_stalled) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A teardown is blocked or stuck.
          description: Find it with `kubectl get tdr`; `teardown status NAME` gives the cause and the remedy.
      - alert: TeardownHasNoLeader
        expr: absent(teardown_leader == 1)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No replica of the teardown operator holds the Lease.
          description: No request is served. Check the operator's Pods and their logs.
      - alert: TeardownApiErrors
        # 404 and 409 are the usual answers while objects go.
        expr: sum(rate(teardown_api_errors_total{code=~"401|429|5..|none"}[5m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The teardown operator's calls to the API server keep failing.
          description: Look for a dead webhook or APIService, or an overloaded API server.
