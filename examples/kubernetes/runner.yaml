# A manifest for nyl, not for kubectl. Commit it to your project, and write
# `runner: cluster` in an Environment or a unit.
apiVersion: gitops.nyl/v1
kind: Runner
metadata: {name: cluster}
spec:
  kubernetes:
    namespace: nyl-workers
    podTemplate:
      spec:
        serviceAccountName: nyl-worker
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          fsGroup: 65532
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: worker
            image: registry.example.com/nyl-tofu:1
            securityContext:
              readOnlyRootFilesystem: true
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            # A tool that runs out of memory can't save its state, so there is no limit.
            resources: {requests: {cpu: 100m, memory: 512Mi}}
