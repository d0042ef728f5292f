package: handlers
output: server.gen.go
generate:
  echo-server: true
  strict-server: true
additional-imports:
  - {alias: ., package: github.com/bobbin-cluster/bobbin/clients/api}
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  overlay: {path: ../clients/api/overlay.yaml}
