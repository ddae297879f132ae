# Needs KEDA, and a Secret named scenetag: see docs/cluster.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: scenetag
resources:
  - workers.yaml
  - scaling.yaml
patches:
  - path: every-pod.yaml
    target: { kind: Deployment }
labels:
  - pairs: { app.kubernetes.io/name: scenetag }
    includeSelectors: true
images:
  - name: scenetag
    newName: registry.example.com/scenetag
    newTag: 0.1.0
