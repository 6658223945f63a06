kind: Limit
name: provider
requests: 1000/s
tokens: 200000/min
---
kind: Policy
capability: echo
callers: ["*"]
priority: high
timeout: 1m
maxAttempts: { high: 5, low: 2 }
rateLimit: 100/s
concurrency: 10
limits: [provider]
strategy: adaptive
canary: { version: 1.0.0, weight: 50% }
redact: [secret]
---
kind: Policy
capability: cached
cache: 3000d
---
kind: Policy
capability: approved
approval: { approvers: [clerk] }
enforce: { delivery: exactly_once }
---
kind: Policy
capability: broken
breaker: { failures: 1, openFor: 1s }
---
kind: Policy
capability: later
alerts: { noAgent: 1s }
---
kind: Policy
capability: forsaken
alerts: { noAgent: 1s }
---
kind: Policy
capability: paused
alerts: { untaken: 1h }
---
kind: Policy
capability: surging
surge: { hold: true, factor: 2, minCalls: 3 }
---
kind: Probe
name: echoes
capability: echo
input: { word: probe }
check: output.word == "probe"
every: 1h
---
kind: Workflow
name: flow
steps:
  first: { call: phase, input: "${{ input }}" }
  each: { call: later, forEach: "${{ input.words }}", needs: first, input: "${{ item }}" }
output: { first: "${{ steps.first.output }}", each: "${{ steps.each.output }}" }
---
kind: Workflow
name: yearly
schedule: { cron: "30 7 1 7 *", timeZone: Europe/Berlin }
steps:
  only: { call: phase }
---
kind: Action
name: book
http:
  url: http://OUTSIDE/bookings
  body: { notify: "${{ callbackUrl }}" }
confirm:
  callback: {}
  succeeded: body.state == 'booked'
  timeout: 3000d
