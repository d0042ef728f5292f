telemetry: off
extends: [recommended-strict]
rules:
  operation-4xx-response: off # every refusal has one shape, stated as `default`
  no-unused-components: off # OpenAPI 3.0 cannot refer to the schema of one line of a stream
