apiVersion: gitops.nyl/v1
kind: ProviderConfig
metadata: {name: aws}
spec:
  type: aws
  config:
    region: '{{ values.region }}'
    allowed_account_ids: ['{{ values.account }}']
    default_tags:
      tags: {Environment: '{{ environment.name }}', Unit: '{{ unit.name }}'}
---
apiVersion: gitops.nyl/v1
kind: ProviderConfig
metadata: {name: state}
spec:
  type: s3
  config:
    bucket: 'shop-state-{{ values.account }}'
    key: '{{ environment.name }}/{{ unit.name }}.tfstate'
    region: '{{ values.region }}'
    encrypt: true
    use_lockfile: true
    use_path_style: true
