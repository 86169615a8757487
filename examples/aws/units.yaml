apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: network}
spec:
  source: {path: modules/network}
  variables:
    name: 'shop-{{ environment.name }}'
    cidr: '{{ values.cidr }}'
    zones: ['{{ values.region }}a', '{{ values.region }}b']
  outputs:
    # The id is an SSM parameter's value too, and the provider marks all of those sensitive.
    vpc_id: {type: string, public: true}
    route_table_id: {type: string}
---
apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: data}
spec:
  source: {path: modules/data}
  variables:
    name: 'shop-{{ environment.name }}'
    vpc_id: {fromUnit: {unit: network, output: vpc_id}}
    route_table_id: {fromUnit: {unit: network, output: route_table_id}}
  outputs:
    table_arn: {type: string}
    secret_arn: {type: string}
    password: {type: string, sensitive: true}
---
apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: application}
spec:
  source: {path: modules/application}
  variables:
    name: 'shop-{{ environment.name }}'
    log_level: '{{ values.logLevel }}'
    vpc_id: {fromUnit: {unit: network, output: vpc_id}}
    table_arn: {fromUnit: {unit: data, output: table_arn}}
    secret_arn: {fromUnit: {unit: data, output: secret_arn}}
    password: {fromUnit: {unit: data, output: password}}
  hooks:
    beforePlan: [[./bundle.sh]]
  outputs:
    role_arn: {type: string}
    security_group_id: {type: string}
