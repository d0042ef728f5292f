overlay: 1.0.0
info: {title: Go types, version: 1.0.0}
actions:
  # Optional fields are plain values, but a plain parameter would be sent even when it is unset.
  - target: "$..parameters[?(@.in == 'query' || @.in == 'header')]"
    update: {x-go-type-skip-optional-pointer: false}
