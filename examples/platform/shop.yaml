apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: shop}
spec:
  source: {path: modules/service}
  context: {providers: [cloud]}
  variables: {name: '{{ unit.name }}', region: eu, public: false}
  outputs: {address: {type: string}}
  variants:
    - {name: us, overrides: {variables: {region: us}}}
---
apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: catalogue}
spec:
  source:
    inline: |
      variable "addresses" { type = list(string) }
      output "page" { value = templatefile("page.tftpl", { addresses = var.addresses }) }
  extraFiles: [{source: catalogue.tftpl, destination: page.tftpl}]
  variables:
    addresses:
      - fromUnit: {unit: shop, output: address}
      - fromUnit: {unit: shop-us, output: address}
  outputs: {page: {type: string}}
