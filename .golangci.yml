version: "2"

run:
  build-tags: [integration]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: ^(cmd|test|examples)/|_test\.go$

  settings:
    forbidigo:
      forbid:
        - pattern: ^(os\.Exit|log\.Fatal.*)$
          msg: return an error; only cmd/nyl exits
        - pattern: ^(fmt\.Print.*|print|println)$
          msg: write to the stream that the caller gives
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnMethods, disableChecksOnConstants]
        - name: file-length-limit
          arguments: [{max: 400}]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming

    # Imports point down the list of packages in docs/architecture.md. Each rule
    # names what a package may import besides itself, and holds for its
    # sub-packages and its tests.
    depguard:
      rules:
        production:
          list-mode: lax
          files: ["**/cmd/**", "**/internal/**", "!$test"]
          deny:
            - {pkg: nyl/internal/testenv, desc: it is for tests}
            - {pkg: nyl/test, desc: it is for tests}
        report:
          list-mode: lax
          files: ["**/internal/report/**"]
          deny: &upward [{pkg: nyl/, desc: imports point down the list of packages}]
          allow: [nyl/internal/report, nyl/internal/tofu, nyl/internal/ociimage, nyl/internal/command,
                  nyl/internal/reconcile, nyl/internal/worker, nyl/internal/lifecycle, nyl/internal/approval,
                  nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/testenv]
        scaffold:
          list-mode: lax
          files: ["**/internal/scaffold/**"]
          deny: *upward
          allow: [nyl/internal/scaffold, nyl/internal/tofu, nyl/internal/ociimage, nyl/internal/command,
                  nyl/internal/reconcile, nyl/internal/worker, nyl/internal/lifecycle, nyl/internal/approval,
                  nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/testenv]
        # The drivers import nothing from reconcile down to git.
        tofu:
          list-mode: lax
          files: ["**/internal/tofu/**"]
          deny: *upward
          allow: [nyl/internal/tofu, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/testenv]
        ociimage:
          list-mode: lax
          files: ["**/internal/ociimage/**"]
          deny: *upward
          allow: [nyl/internal/ociimage, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/testenv]
        command:
          list-mode: lax
          files: ["**/internal/command/**"]
          deny: *upward
          allow: [nyl/internal/command, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/testenv]
        reconcile:
          list-mode: lax
          files: ["**/internal/reconcile/**"]
          deny: *upward
          allow: [nyl/internal/reconcile, nyl/internal/worker, nyl/internal/lifecycle, nyl/internal/approval,
                  nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/testenv]
        worker:
          list-mode: lax
          files: ["**/internal/worker/**"]
          deny: *upward
          allow: [nyl/internal/worker, nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt,
                  nyl/internal/unit, nyl/internal/source, nyl/internal/git, nyl/internal/driver,
                  nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/testenv]
        lifecycle:
          list-mode: lax
          files: ["**/internal/lifecycle/**"]
          deny: *upward
          allow: [nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit,
                  nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/testenv]
        approval:
          list-mode: lax
          files: ["**/internal/approval/**"]
          deny: *upward
          allow: [nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit, nyl/internal/source,
                  nyl/internal/git, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/testenv]
        receipt:
          list-mode: lax
          files: ["**/internal/receipt/**"]
          deny: *upward
          allow: [nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/testenv]
        unit:
          list-mode: lax
          files: ["**/internal/unit/**"]
          deny: *upward
          allow: [nyl/internal/unit, nyl/internal/source, nyl/internal/git, nyl/internal/driver,
                  nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/testenv]
        source:
          list-mode: lax
          files: ["**/internal/source/**"]
          deny: *upward
          allow: [nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/testenv]
        git:
          list-mode: lax
          files: ["**/internal/git/**"]
          deny: *upward
          allow: [nyl/internal/git, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/testenv]
        driver:
          list-mode: lax
          files: ["**/internal/driver/**"]
          deny: *upward
          allow: [nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/testenv]
        secret:
          list-mode: lax
          files: ["**/internal/secret/**"]
          deny: *upward
          allow: [nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/testenv]
        digest:
          list-mode: lax
          files: ["**/internal/digest/**"]
          deny: *upward
          allow: [nyl/internal/digest, nyl/internal/finding, nyl/internal/testenv]
        finding:
          list-mode: lax
          files: ["**/internal/finding/**"]
          deny: *upward
          allow: [nyl/internal/finding, nyl/internal/testenv]
        testenv:
          list-mode: lax
          files: ["**/internal/testenv/**"]
          deny: *upward
          allow: [nyl/internal/testenv]
