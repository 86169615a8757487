# Lets the controller keep outputs in the Secret `database` of the namespace `shop`:
#
#   publish: {secret: {namespace: shop, name: database}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nyl-publisher, namespace: shop}
rules:
  # Kubernetes can't limit a create to a name.
  - {apiGroups: [''], resources: [secrets], verbs: [create]}
  - {apiGroups: [''], resources: [secrets], verbs: [get, update, delete], resourceNames: [database]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nyl-publisher, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nyl-publisher}
subjects: [{kind: ServiceAccount, name: nyl, namespace: nyl-system}]
