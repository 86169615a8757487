apiVersion: gitops.nyl/v1
kind: Environment
metadata: {name: staging}
spec:
  values:
    account: '111111111111'
    region: eu-west-1
    cidr: 10.10.0.0/16
    logLevel: debug
    approval: auto
---
apiVersion: gitops.nyl/v1
kind: Environment
metadata: {name: production}
spec:
  protectedRefs: [main]
  promotion: {from: staging} # add soak: 24h to let each change stand there for a day
  values:
    account: '222222222222'
    region: eu-west-1
    cidr: 10.20.0.0/16
    logLevel: warning
    approval: {mode: manual, bind: plan}
