apiVersion: gitops.nyl/v1
kind: Environment
metadata: {name: production}
spec:
  # Nothing here is deleted or replaced, whatever a unit says and whoever approves.
  policy: apply
  checks:
    - name: rules
      command: [sh, -c, 'conftest test --no-color --parser json --policy policy "$NYL_PLAN_JSON"']
---
apiVersion: gitops.nyl/v1
kind: ProviderConfig
metadata: {name: state}
spec:
  type: local
  config: {path: '{{ project.stateDir }}/{{ environment.name }}/{{ unit.name }}.tfstate'}
---
apiVersion: gitops.nyl/v1
kind: ProviderConfig
metadata: {name: cloud}
spec:
  # A folder stands in for the cloud, and its files for resources.
  type: local
  source: hashicorp/local
  version: ~> 2.5
  env:
    values: {TF_VAR_cloud: '{{ project.stateDir }}/cloud'}
