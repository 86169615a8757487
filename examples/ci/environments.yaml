# The environments that the pipelines in this folder expect.
apiVersion: gitops.nyl/v1
kind: Environment
metadata: {name: staging}
spec:
  protectedRefs: [main]
  review: {approvals: 1}
---
apiVersion: gitops.nyl/v1
kind: Environment
metadata: {name: production}
spec:
  protectedRefs: [main]
  review: {approvals: 1}
  promotion: {from: staging}
---
apiVersion: gitops.nyl/v1
kind: Environment
metadata: {name: preview}
spec:
  unitSelector: {matchLabels: {preview: 'true'}}
  preview: {base: staging, ttl: 3d, max: 10}
