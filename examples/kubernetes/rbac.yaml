# The least that nyl needs. Whoever can create Jobs in a namespace can use all of
# its service accounts and Secrets, so the workers get a namespace to themselves.
apiVersion: v1
kind: Namespace
metadata: {name: nyl-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: nyl-workers}
---
# The controller runs as this account. For a CI job, bind its identity instead.
apiVersion: v1
kind: ServiceAccount
metadata: {name: nyl, namespace: nyl-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nyl-runner, namespace: nyl-workers}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, delete]}
  - {apiGroups: [''], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [''], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [''], resources: [events], verbs: [list]}
  - {apiGroups: [''], resources: [secrets], verbs: [list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nyl-runner, namespace: nyl-workers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nyl-runner}
subjects: [{kind: ServiceAccount, name: nyl, namespace: nyl-system}]
---
# Workers run as this account, so it is the one to give a role in your cloud.
apiVersion: v1
kind: ServiceAccount
metadata: {name: nyl-worker, namespace: nyl-workers}
---
# A worker stores its outcome as a Secret, in case the runner is gone. It can read none.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nyl-worker, namespace: nyl-workers}
rules:
  - {apiGroups: [''], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nyl-worker, namespace: nyl-workers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nyl-worker}
subjects: [{kind: ServiceAccount, name: nyl-worker, namespace: nyl-workers}]
