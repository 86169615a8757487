apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: network}
spec:
  source: {path: network}
  variables:
    cidr: 10.0.0.0/16
  outputs:
    subnet: {type: string}
---
apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: database}
spec:
  source: {path: database}
  variables:
    subnet: {fromUnit: {unit: network, output: subnet}}
    port: 5432
  outputs:
    address: {type: string}
---
apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: application}
spec:
  source: {path: application}
  variables:
    database: {fromUnit: {unit: database, output: address}}
  outputs:
    connection: {type: string}
