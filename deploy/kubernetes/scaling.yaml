# KEDA reads the ledger, because the queues in Redis are short however much work is left.
# A paused job counts as one photo: it needs a worker to find out that it can go on, but only one.
# targetQueryValue is the pending photos per replica. Raise the three maxReplicaCounts together.
apiVersion: v1
kind: List
items:
  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: { name: segment }
    spec:
      scaleTargetRef: { name: segment }
      minReplicaCount: 0
      maxReplicaCount: 10
      triggers:
        - type: postgresql
          metadata:
            targetQueryValue: "20000"
            connectionFromEnv: SCENETAG_DB
            query: &pending >-
              SELECT coalesce(sum(CASE WHEN paused_reason IS NULL THEN pending ELSE 1 END), 0)
              FROM jobs WHERE clustered AND pending > 0 AND NOT cancelled

  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: { name: features }
    spec:
      scaleTargetRef: { name: features }
      minReplicaCount: 0
      maxReplicaCount: 20
      triggers:
        - type: postgresql
          metadata: { targetQueryValue: "10000", connectionFromEnv: SCENETAG_DB, query: *pending }

  - apiVersion: keda.sh/v1alpha1
    kind: ScaledObject
    metadata: { name: classify }
    spec:
      scaleTargetRef: { name: classify }
      minReplicaCount: 0
      maxReplicaCount: 2
      triggers:
        - type: postgresql
          metadata: { targetQueryValue: "100000", connectionFromEnv: SCENETAG_DB, query: *pending }
