version: "2"

run:
  build-tags: [integration, kubernetes]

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
        path: ^(test|examples)/|_test\.go$
      - linters: [forbidigo]
        path: ^cmd/
        text: only cmd/nyl exits|the stream that the caller gives
      - linters: [forbidigo]
        path: ^internal/(parallel|testenv)/
        text: use package parallel

  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^((time|context)\.AfterFunc|sync\.WaitGroup\.Go|errgroup\..*)$
          msg: use package parallel, so that a panic can't end nyl with status 2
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
        runners:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/runner/**", "!$test"]
          deny: [{pkg: nyl/internal/runner/, desc: only cmd/nyl chooses a runner}]
        testenv:
          list-mode: lax
          files: ["**/internal/testenv/**"]
          deny: &upward [{pkg: nyl/, desc: imports point down the list of packages}]
          allow: [nyl/internal/testenv]
        pullrequest:
          list-mode: lax
          files: ["**/internal/pullrequest/**"]
          deny: *upward
          allow: [nyl/internal/view, nyl/internal/reconcile, nyl/internal/engine, nyl/internal/forge,
                  nyl/internal/ancestry, nyl/internal/ledger, nyl/internal/report, nyl/internal/review,
                  nyl/internal/lifecycle, nyl/internal/promotion, nyl/internal/unit, nyl/internal/git, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/words, nyl/internal/testenv]
        view:
          list-mode: lax
          files: ["**/internal/view/**"]
          deny: *upward
          allow: [nyl/internal/view, nyl/internal/report, nyl/internal/lifecycle, nyl/internal/approval,
                  nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/parallel, nyl/internal/durable, nyl/internal/words, nyl/internal/testenv,
                  nyl/internal/review, nyl/internal/lazy]
        scaffold:
          list-mode: lax
          files: ["**/internal/scaffold/**"]
          deny: *upward
          allow: [nyl/internal/scaffold, nyl/internal/proposal,
                  nyl/internal/query, nyl/internal/engine, nyl/internal/project,
                  nyl/internal/report, nyl/internal/tofu, nyl/internal/ociimage, nyl/internal/command,
                  nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit,
                  nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv, nyl/internal/lazy]
        terragrunt:
          list-mode: lax
          files: ["**/internal/terragrunt/**"]
          deny: *upward
          allow: [nyl/internal/terragrunt, nyl/internal/proposal, nyl/internal/expression,
                  nyl/internal/query, nyl/internal/engine, nyl/internal/project,
                  nyl/internal/report, nyl/internal/tofu, nyl/internal/ociimage, nyl/internal/command,
                  nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit,
                  nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv, nyl/internal/lazy]
        firestartr:
          list-mode: lax
          files: ["**/internal/firestartr/**"]
          deny: *upward
          allow: [nyl/internal/firestartr, nyl/internal/proposal, nyl/internal/expression,
                  nyl/internal/query, nyl/internal/engine, nyl/internal/project,
                  nyl/internal/report, nyl/internal/tofu, nyl/internal/ociimage, nyl/internal/command,
                  nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit,
                  nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv, nyl/internal/lazy]
        proposal:
          list-mode: lax
          files: ["**/internal/proposal/**"]
          deny: *upward
          allow: [nyl/internal/proposal, nyl/internal/ownership,
                  nyl/internal/query, nyl/internal/engine, nyl/internal/project,
                  nyl/internal/report, nyl/internal/tofu, nyl/internal/ociimage, nyl/internal/command,
                  nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit,
                  nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv, nyl/internal/lazy]
        previewrun:
          list-mode: lax
          files: ["**/internal/previewrun/**"]
          deny: *upward
          allow: [nyl/internal/reconcile, nyl/internal/engine, nyl/internal/report, nyl/internal/preview, nyl/internal/forge$,
                  nyl/internal/lifecycle, nyl/internal/receipt, nyl/internal/unit, nyl/internal/git,
                  nyl/internal/finding, nyl/internal/words, nyl/internal/testenv]
        reconcile:
          list-mode: lax
          files: ["**/internal/reconcile/**", "!**/sync_test.go"] # that test is a whole nyl, with a kind and a worker
          deny: *upward
          allow: [nyl/internal/reconcile, nyl/internal/query, nyl/internal/publish,
                  nyl/internal/schedule, nyl/internal/job, nyl/internal/ownership,
                  nyl/internal/engine, nyl/internal/ancestry, nyl/internal/ledger, nyl/internal/runner,
                  nyl/internal/project, nyl/internal/report, nyl/internal/lifecycle, nyl/internal/approval,
                  nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/parallel, nyl/internal/durable, nyl/internal/words, nyl/internal/testenv,
                  nyl/internal/promotion,
                  nyl/internal/review]
        repair:
          list-mode: lax
          files: ["**/internal/repair/**"]
          deny: *upward
          allow: [nyl/internal/repair, nyl/internal/job, nyl/internal/ownership, nyl/internal/engine,
                  nyl/internal/ancestry, nyl/internal/ledger, nyl/internal/runner, nyl/internal/project,
                  nyl/internal/report, nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt,
                  nyl/internal/unit, nyl/internal/source, nyl/internal/git, nyl/internal/driver,
                  nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel,
                  nyl/internal/durable, nyl/internal/words, nyl/internal/testenv]
        query:
          list-mode: lax
          files: ["**/internal/query/**"]
          deny: *upward
          allow: [nyl/internal/query, nyl/internal/job, nyl/internal/ownership, nyl/internal/engine,
                  nyl/internal/ancestry, nyl/internal/ledger, nyl/internal/runner, nyl/internal/project,
                  nyl/internal/report, nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt,
                  nyl/internal/unit, nyl/internal/source, nyl/internal/git, nyl/internal/driver,
                  nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel,
                  nyl/internal/durable, nyl/internal/words, nyl/internal/testenv,
                  nyl/internal/preview$]
        update:
          list-mode: lax
          files: ["**/internal/update/**"]
          deny: *upward
          allow: [nyl/internal/update, nyl/internal/job, nyl/internal/ownership, nyl/internal/engine,
                  nyl/internal/ancestry, nyl/internal/ledger, nyl/internal/runner, nyl/internal/project,
                  nyl/internal/report, nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt,
                  nyl/internal/unit, nyl/internal/source, nyl/internal/git, nyl/internal/driver,
                  nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel,
                  nyl/internal/durable, nyl/internal/words, nyl/internal/testenv]
        job:
          list-mode: lax
          files: ["**/internal/job/**"]
          deny: *upward
          allow: [nyl/internal/job, nyl/internal/ownership, nyl/internal/engine, nyl/internal/ancestry,
                  nyl/internal/ledger, nyl/internal/runner, nyl/internal/project, nyl/internal/report,
                  nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit,
                  nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv]
        ownership:
          list-mode: lax
          files: ["**/internal/ownership/**"]
          deny: *upward
          allow: [nyl/internal/ownership, nyl/internal/engine, nyl/internal/ancestry, nyl/internal/ledger,
                  nyl/internal/runner, nyl/internal/project, nyl/internal/report, nyl/internal/lifecycle,
                  nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit, nyl/internal/source,
                  nyl/internal/git, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv]
        engine:
          list-mode: lax
          files: ["**/internal/engine/**"]
          deny: *upward
          allow: [nyl/internal/engine, nyl/internal/ancestry, nyl/internal/ledger, nyl/internal/runner,
                  nyl/internal/project, nyl/internal/report, nyl/internal/lifecycle, nyl/internal/approval,
                  nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/parallel, nyl/internal/durable, nyl/internal/words, nyl/internal/testenv,
                  nyl/internal/promotion]
        forge:
          list-mode: lax
          files: ["**/internal/forge/**"]
          deny: *upward
          allow: [nyl/internal/forge, nyl/internal/git, nyl/internal/secret, nyl/internal/finding,
                  nyl/internal/words, nyl/internal/testenv]
        ancestry:
          list-mode: lax
          files: ["**/internal/ancestry/**"]
          deny: *upward
          allow: [nyl/internal/ancestry, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv]
        ledger:
          list-mode: lax
          files: ["**/internal/ledger/**"]
          deny: *upward
          allow: [nyl/internal/ledger, nyl/internal/runner, nyl/internal/lifecycle, nyl/internal/approval,
                  nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/parallel, nyl/internal/durable, nyl/internal/words, nyl/internal/testenv]
        runner:
          list-mode: lax
          files: ["**/internal/runner/**"]
          deny: *upward
          allow: [nyl/internal/runner, nyl/internal/kube, nyl/internal/worker, nyl/internal/project, nyl/internal/lifecycle,
                  nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit, nyl/internal/source,
                  nyl/internal/git, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv]
        project:
          list-mode: lax
          files: ["**/internal/project/**"]
          deny: *upward
          allow: [nyl/internal/project, nyl/internal/report, nyl/internal/lifecycle, nyl/internal/approval,
                  nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/parallel, nyl/internal/durable, nyl/internal/words, nyl/internal/testenv]
        report:
          list-mode: lax
          files: ["**/internal/report/**"]
          deny: *upward
          allow: [nyl/internal/report, nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt,
                  nyl/internal/unit, nyl/internal/source, nyl/internal/git, nyl/internal/driver,
                  nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel,
                  nyl/internal/durable, nyl/internal/words, nyl/internal/testenv,
                  nyl/internal/preview$, nyl/internal/promotion,
                  nyl/internal/review]
        schedule:
          list-mode: lax
          files: ["**/internal/schedule/**"]
          deny: *upward
          allow: [nyl/internal/schedule, nyl/internal/parallel, nyl/internal/testenv]
        tofu:
          list-mode: lax
          files: ["**/internal/tofu/**"]
          deny: *upward
          allow: [nyl/internal/tofu, nyl/internal/expression, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv, nyl/internal/lazy]
        ociimage:
          list-mode: lax
          files: ["**/internal/ociimage/**"]
          deny: *upward
          allow: [nyl/internal/ociimage, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv, nyl/internal/lazy]
        command:
          list-mode: lax
          files: ["**/internal/command/**"]
          deny: *upward
          allow: [nyl/internal/command, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv, nyl/internal/lazy]
        worker:
          list-mode: lax
          files: ["**/internal/worker/**"]
          deny: *upward
          allow: [nyl/internal/worker, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv, nyl/internal/lazy]
        preview:
          list-mode: lax
          files: ["**/internal/preview/**"]
          deny: *upward
          allow: [nyl/internal/receipt, nyl/internal/unit, nyl/internal/finding, nyl/internal/testenv]
        review:
          list-mode: lax
          files: ["**/internal/review/**"]
          deny: *upward
          allow: [nyl/internal/unit, nyl/internal/git, nyl/internal/digest, nyl/internal/words]
        lifecycle:
          list-mode: lax
          files: ["**/internal/lifecycle/**"]
          deny: *upward
          allow: [nyl/internal/lifecycle, nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit,
                  nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv, nyl/internal/promotion]
        promotion:
          list-mode: lax
          files: ["**/internal/promotion/**"]
          deny: *upward
          allow: [nyl/internal/promotion, nyl/internal/receipt, nyl/internal/unit, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/digest, nyl/internal/finding, nyl/internal/words,
                  nyl/internal/testenv]
        approval:
          list-mode: lax
          files: ["**/internal/approval/**"]
          deny: *upward
          allow: [nyl/internal/approval, nyl/internal/receipt, nyl/internal/unit, nyl/internal/source,
                  nyl/internal/git, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv]
        receipt:
          list-mode: lax
          files: ["**/internal/receipt/**"]
          deny: *upward
          allow: [nyl/internal/receipt, nyl/internal/unit, nyl/internal/source, nyl/internal/git,
                  nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/parallel, nyl/internal/durable, nyl/internal/words, nyl/internal/testenv]
        unit:
          list-mode: lax
          files: ["**/internal/unit/**"]
          deny: *upward
          allow: [nyl/internal/unit, nyl/internal/expression, nyl/internal/source, nyl/internal/git, nyl/internal/driver,
                  nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel,
                  nyl/internal/durable, nyl/internal/words, nyl/internal/testenv,
                  nyl/internal/forge$, nyl/internal/lazy]
        source:
          list-mode: lax
          files: ["**/internal/source/**"]
          deny: *upward
          allow: [nyl/internal/source, nyl/internal/git, nyl/internal/driver, nyl/internal/secret,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv, nyl/internal/lazy]
        git:
          list-mode: lax
          files: ["**/internal/git/**"]
          deny: *upward
          allow: [nyl/internal/git, nyl/internal/driver, nyl/internal/secret, nyl/internal/digest,
                  nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv, nyl/internal/lazy]
        driver:
          list-mode: lax
          files: ["**/internal/driver/**"]
          deny: *upward
          allow: [nyl/internal/driver, nyl/internal/secret, nyl/internal/digest, nyl/internal/finding,
                  nyl/internal/parallel, nyl/internal/durable, nyl/internal/words, nyl/internal/testenv, nyl/internal/lazy]
        secret:
          list-mode: lax
          files: ["**/internal/secret/**"]
          deny: *upward
          allow: [nyl/internal/secret, nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel,
                  nyl/internal/durable, nyl/internal/words, nyl/internal/testenv, nyl/internal/lazy]
        expression:
          list-mode: lax
          files: ["**/internal/expression/**"]
          deny: *upward
          allow: [nyl/internal/expression, nyl/internal/digest]
        publish:
          list-mode: lax
          files: ["**/internal/publish/**"]
          deny: *upward
          allow: [nyl/internal/publish, nyl/internal/kube, nyl/internal/receipt, nyl/internal/unit,
                  nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel]
        kube:
          list-mode: lax
          files: ["**/internal/kube/**"]
          deny: *upward
          allow: [nyl/internal/kube]
        digest:
          list-mode: lax
          files: ["**/internal/digest/**"]
          deny: *upward
          allow: [nyl/internal/digest, nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable,
                  nyl/internal/words, nyl/internal/testenv, nyl/internal/lazy]
        finding:
          list-mode: lax
          files: ["**/internal/finding/**"]
          deny: *upward
          allow: [nyl/internal/finding, nyl/internal/parallel, nyl/internal/durable, nyl/internal/words,
                  nyl/internal/testenv]
        parallel:
          list-mode: lax
          files: ["**/internal/parallel/**"]
          deny: *upward
          allow: [nyl/internal/parallel, nyl/internal/testenv]
        durable:
          list-mode: lax
          files: ["**/internal/durable/**"]
          deny: *upward
          allow: [nyl/internal/durable, nyl/internal/testenv]
        lazy:
          list-mode: lax
          files: ["**/internal/lazy/**"]
          deny: *upward
          allow: [nyl/internal/lazy]
        words:
          list-mode: lax
          files: ["**/internal/words/**"]
          deny: *upward
          allow: [nyl/internal/words, nyl/internal/testenv]
