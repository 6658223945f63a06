# The service allows 200 requests in any second. The mesh counts starts and the service counts arrivals, which come a
# little later: a second's arrivals are at most that second's starts, and the requests that were under way as it began.
# So the rate and the concurrencies add up to the service's limit, 160 + 28 + 8 + 4, and no delay can break it.
kind: Limit
name: order-service
requests: 160/s
---
kind: Action
name: order.create
description: Places an order
input: { type: object, required: [reference], properties: { reference: { type: string } } }
idempotent: true # the service knows a repeat by its Idempotency-Key, so a lost reply can be asked for again
http:
  url: http://orders.internal/orders
---
kind: Policy
capability: order.create
limits: [order-service]
concurrency: 28
maxAttempts: 5
---
kind: Action
name: order.mark-shipped
idempotent: true
http:
  url: http://orders.internal/orders/{id}/shipped
---
kind: Policy
capability: order.mark-shipped
limits: [order-service]
concurrency: 8
maxAttempts: 5
---
kind: Action
name: order.notify
idempotent: true
http:
  url: http://orders.internal/orders/{id}/notify
---
kind: Policy
capability: order.notify
limits: [order-service]
concurrency: 4
maxAttempts: 5
