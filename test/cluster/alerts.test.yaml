rule_files: [../../k8s/chart/alerts.yaml]
tests:
  - name: a sound fleet raises nothing
    interval: 1m
    input_series:
      - { series: 'nacos_prestop_nacos_access{pod="a",access="ok"}', values: 1x120 }
      - { series: 'nacos_prestop_nacos_access{pod="a",access="unreachable"}', values: 0x115 1x2 0 0 }
      - { series: 'nacos_prestop_hold_fits{pod="a"}', values: 1x120 }
      - { series: 'nacos_prestop_webhook_verdicts_total{workload="a",outcome="clean"}', values: 0+1x120 }
      - { series: 'nacos_prestop_webhook_verdicts_total{workload="a",outcome="killed"}', values: 0 1x119 }
      - { series: 'nacos_prestop_webhook_unprotected_pods{workload="a",reason="opted-out"}', values: 2x120 }
      - {
          series: 'nacos_prestop_webhook_certificate_expiry_timestamp_seconds{pod="a"}',
          values: 31536000x120,
        }
      - {
          series: 'nacos_prestop_webhook_certificate_expiry_timestamp_seconds{pod="starting"}',
          values: 0x120,
        }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 118m, exp_samples: [] }

  - name: each fault raises one alert, although two replicas report it
    interval: 1m
    input_series:
      - { series: 'nacos_prestop_nacos_access{pod="a",access="bad-login"}', values: 1x70 }
      - { series: 'nacos_prestop_hold_fits{pod="a"}', values: 0x70 }
      - series: 'nacos_prestop_webhook_verdicts_total{pod="a",namespace="shop",workload="orders",outcome="killed"}'
        values: 0x65 1x4
      - series: 'nacos_prestop_webhook_verdicts_total{pod="b",namespace="shop",workload="orders",outcome="killed"}'
        values: 0x65 1x4
      - {
          series: 'nacos_prestop_webhook_unprotected_pods{pod="a",workload="cart",reason="missed"}',
          values: 2x70,
        }
      - {
          series: 'nacos_prestop_webhook_unprotected_pods{pod="b",workload="cart",reason="missed"}',
          values: 2x70,
        }
      - { series: 'nacos_prestop_webhook_certificate_expiry_timestamp_seconds{pod="a"}', values: 86400x70 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="NacosPrestopCannotWithdraw"}', value: 1 }
          - { labels: '{alertname="NacosPrestopHoldDoesNotFit"}', value: 1 }
          - { labels: '{alertname="NacosPrestopUncleanStop"}', value: 1 }
          - { labels: '{alertname="NacosPrestopUnprotectedPods"}', value: 1 }
          - { labels: '{alertname="NacosPrestopCertificateNotRenewed"}', value: 1 }
    alert_rule_test:
      - alertname: NacosPrestopUncleanStop
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: shop, workload: orders, outcome: killed }
            exp_annotations:
              summary: A pod of shop/orders stopped with outcome killed
              description: Requests may have been lost. The workload's Events say why.

  - name: the webhook has gone
    interval: 1m
    input_series:
      - {
          series: 'nacos_prestop_webhook_certificate_expiry_timestamp_seconds{pod="a"}',
          values: 31536000x5 stale,
        }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: [{ labels: '{alertname="NacosPrestopWebhookDown"}', value: 1 }]
