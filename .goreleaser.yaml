# `make dist` builds this as a snapshot, which needs neither a tag nor a remote.
version: 2
project_name: nyl

before:
  hooks: [scripts/manuals.sh]

snapshot:
  # A Debian version starts with a digit, which a bare commit id may not.
  version_template: >-
    {{- if eq .Tag (envOrDefault "NYL_VERSION" "") }}{{ .Version }}
    {{- else }}{{ .Version }}+git{{ .CommitTimestamp }}.{{ .ShortCommit }}{{ end -}}

builds:
  - main: ./cmd/nyl
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - docs
      - examples
      - {src: bin/share/completions/*, dst: completions, strip_parent: true}
      - {src: bin/share/man/*, dst: man, strip_parent: true}

nfpms:
  - formats: [deb]
    maintainer: The nyl maintainers
    description: Brings Terraform and OpenTofu units declared in Git to their declared state
    section: admin
    dependencies: [git]
    contents:
      - {src: bin/share/completions/nyl.bash, dst: /usr/share/bash-completion/completions/nyl}
      - {src: bin/share/completions/nyl.zsh, dst: /usr/share/zsh/vendor-completions/_nyl}
      - {src: bin/share/completions/nyl.fish, dst: /usr/share/fish/vendor_completions.d/nyl.fish}
      - {src: bin/share/man/*.1.gz, dst: /usr/share/man/man1/}
      - {src: README.md, dst: /usr/share/doc/nyl/README.md}
      - {src: docs, dst: /usr/share/doc/nyl/docs, type: tree}
      - {src: examples, dst: /usr/share/doc/nyl/examples, type: tree}

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
