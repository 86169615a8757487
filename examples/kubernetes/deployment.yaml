# The controller. It needs rbac.yaml, and a Secret nyl-git with the keys
# username and password, for an account that may push nyl's state.
apiVersion: v1
kind: ConfigMap
metadata: {name: nyl, namespace: nyl-system}
data:
  repository: https://git.example.com/acme/infra.git
  # The credential is read for each request, so it can be rotated, and goes to this host alone.
  gitconfig: |
    [credential "https://git.example.com"]
      helper = "!f() { echo username=$(cat /etc/nyl-git/username); echo password=$(cat /etc/nyl-git/password); }; f"
    [user]
      name = nyl controller
      email = nyl@example.com
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nyl, namespace: nyl-system}
spec:
  replicas: 1
  # Two at once would be safe, but the second would only wait for the lease.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: nyl}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nyl}
      annotations: {prometheus.io/scrape: 'true', prometheus.io/port: '8080'}
    spec:
      serviceAccountName: nyl
      # After SIGTERM, running tools get two minutes to save their state.
      terminationGracePeriodSeconds: 240
      # This gives the pod a process 1 that reaps the orphans of git and of local units.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: clone
          image: &image registry.example.com/nyl-tofu:1
          command: [sh, -c, 'test -d /work/clone || { rm -rf /work/new && git clone "$(cat /etc/nyl/repository)" /work/new && mv /work/new /work/clone; }']
          env: &env
            - {name: HOME, value: /work}
            - {name: GIT_CONFIG_GLOBAL, value: /etc/nyl/gitconfig}
          securityContext: &restricted
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: work, mountPath: /work}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/nyl, readOnly: true}
            - {name: git, mountPath: /etc/nyl-git, readOnly: true}
      containers:
        - name: nyl
          image: *image
          # If nyl.toml is not at the top of the repository, add its folder to this path.
          args: [-C, /work/clone, reconcile, --all-environments, --watch, --follow=origin/main, --interval=1m, '--listen=:8080']
          env: *env
          securityContext: *restricted
          volumeMounts: *mounts
          ports: [{name: metrics, containerPort: 8080}]
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          resources: {requests: {cpu: 100m, memory: 256Mi}}
      volumes:
        - {name: work, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: nyl}}
        - {name: git, secret: {secretName: nyl-git, defaultMode: 0440}}
