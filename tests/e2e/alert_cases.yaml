rule_files: [rules.json]
tests:
  - name: a leader and a standby at work
    interval: 1m
    input_series:
      - {series: 'teardown_leader{pod="a"}', values: 1x30}
      - {series: 'teardown_leader{pod="b"}', values: 0x30}
      - {series: teardown_requests_stalled, values: 0x20 1x9}
      - {series: 'teardown_api_errors_total{verb="patch",code="409"}', values: 0+600x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 30m, exp_samples: []}
  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'teardown_leader{pod="a"}', values: 0x30}
      - {series: teardown_requests_stalled, values: 1x30}
      - {series: 'teardown_api_errors_total{verb="list",code="503"}', values: 0+60x30}
    promql_expr_test:
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TeardownStalled"}', value: 1}
          - {labels: '{alertname="TeardownHasNoLeader"}', value: 1}
          - {labels: '{alertname="TeardownApiErrors"}', value: 1}
