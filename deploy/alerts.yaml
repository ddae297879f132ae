# Prometheus rules. docs/operations.md says what to do about each.
# Every process reports the whole cluster, hence `max`.
groups:
  - name: scenetag
    rules:
      - alert: ScenetagSilent
        expr: absent(scenetag_server_up)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: No worker or dispatcher is being scraped. }

      - alert: ScenetagServerUnreachable
        expr: min by (server) (scenetag_server_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "A process cannot reach the {{ $labels.server }}." }

      - alert: ScenetagStageUnserved
        expr: max by (stage) (scenetag_worker_processes) == 0 and on () max(scenetag_locations_pending) > 0
        for: 10m
        labels: { severity: critical }
        annotations: { summary: "Photos are pending, and no worker serves {{ $labels.stage }}." }

      - alert: ScenetagJobStalled
        expr: max(scenetag_seconds_without_progress) > 600
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "A job has finished no photo for {{ $value | humanizeDuration }}." }

      - alert: ScenetagJobPaused
        expr: max(scenetag_jobs{state="paused"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: A job is waiting for its source or for a worker that can run its models. }

      - alert: ScenetagJobInterrupted
        expr: max(scenetag_jobs{state="interrupted"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: A command ended before its job was listed or done. }

      - alert: ScenetagPhotosFailing
        expr: >-
          max(increase(scenetag_locations_finished_total{outcome="failed"}[30m])) > 100
          and max(increase(scenetag_locations_finished_total{outcome="failed"}[30m]))
          > 0.05 * max(increase(scenetag_locations_finished_total{outcome="done"}[30m]))
        labels: { severity: warning }
        annotations: { summary: '{{ $value | printf "%.0f" }} photos have failed in half an hour.' }
