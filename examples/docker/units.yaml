apiVersion: gitops.nyl/v1
kind: Environment
metadata: {name: local}
spec:
  values:
    registry: 127.0.0.1:15000
    address: 127.0.0.1:18080
---
apiVersion: units.gitops.nyl/v1
kind: OciImage
metadata: {name: image}
spec:
  context: {path: image}
  repository: '{{ values.registry }}/web'
  tags: [latest]
  env: {passthrough: ['DOCKER_*']}
---
apiVersion: units.gitops.nyl/v1
kind: OpenTofu
metadata: {name: web}
spec:
  source: {path: deploy}
  backend: {path: '{{ project.stateDir }}/web.tfstate'}
  variables:
    image: {fromUnit: {unit: image, artifact: image, pointer: /reference}}
    address: '{{ values.address }}'
  outputs:
    container: {type: string}
  env: {passthrough: ['DOCKER_*']}
---
apiVersion: units.gitops.nyl/v1
kind: Command
metadata: {name: smoke-test}
spec:
  command: &check [./check.sh, 'http://{{ values.address }}/', image/index.html]
  verify: *check
  idempotent: true
  values:
    # The script doesn't read this. It makes the test run for each new container.
    container: {fromUnit: {unit: web, output: container}}
