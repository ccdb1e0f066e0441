# A plain Prometheus rule file. The chart wraps it in a PrometheusRule.
groups:
  - name: nacos-prestop
    rules:
      - alert: NacosPrestopCannotWithdraw
        expr: nacos_prestop_nacos_access{access!="ok"} == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.pod }} could not leave Nacos now: {{ $labels.access }}'
          description: Its log has a line that starts with "cannot withdraw" and names the fix.
      - alert: NacosPrestopHoldDoesNotFit
        expr: nacos_prestop_hold_fits == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'The callers of {{ $labels.pod }} need longer than its grace period allows'
          description: '`nacos-prestop status` names them.'
      # Every replica of the webhook counts every pod.
      - alert: NacosPrestopUncleanStop
        expr: max by (namespace, workload, outcome) (increase(nacos_prestop_webhook_verdicts_total{outcome!="clean"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'A pod of {{ $labels.namespace }}/{{ $labels.workload }} stopped with outcome {{ $labels.outcome }}'
          description: Requests may have been lost. The workload's Events say why.
      - alert: NacosPrestopUnprotectedPods
        expr: max by (namespace, workload, reason) (nacos_prestop_webhook_unprotected_pods{reason!="opted-out"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.workload }} has pods with no sidecar: {{ $labels.reason }}'
          description: '`nacos-prestop status` names the fix.'
      - alert: NacosPrestopWebhookDown
        expr: absent(nacos_prestop_webhook_certificate_expiry_timestamp_seconds > time())
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of the webhook is up with a valid certificate
          description: New pods start with no sidecar.
      - alert: NacosPrestopCertificateNotRenewed
        expr: min(nacos_prestop_webhook_certificate_expiry_timestamp_seconds > 0) - time() < 30 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The webhook's certificate ends within 30 days
          description: Its log has a line "cannot keep the certificate" that says why.
