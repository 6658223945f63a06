kind: Workflow
name: refund.enquire
description: Refunds an order that came back in time
input:
  type: object
  required: [orderId]
  properties: { orderId: { type: string } }
steps:
  # These two read nothing of each other, so they run together.
  order: { call: order.find, input: "${{ input }}" }
  payment: { call: payment.find, input: "${{ input }}" }
  due:
    value: ${{ steps.order.output.daysSinceDelivery <= 30 && steps.payment.output.refundableCents > 0 }}
  risk:
    if: steps.due.output
    call: risk.assess
    input: ${{ steps.order.output }}
  mark:
    if: steps.due.output
    call: order.mark
    input: { orderId: "${{ input.orderId }}", status: returned }
    # If the refund is refused or fails, the order is put back as it was.
    compensate:
      call: order.mark
      input: { orderId: "${{ input.orderId }}", status: "${{ steps.order.output.status }}" }
  refund:
    if: steps.due.output
    needs: mark
    call: payment.refund
    input:
      orderId: ${{ input.orderId }}
      cents: ${{ steps.payment.output.refundableCents }}
      risk: ${{ steps.risk.output }}
    idempotencyKey: ${{ input.orderId }}
output:
  refunded: ${{ steps.due.output }}
  refund: ${{ steps.refund.output }}
---
# The approval is a policy and no step, so it holds for whoever calls the capability.
kind: Policy
capability: payment.refund
enforce: { delivery: exactly_once }
approval:
  if: input.cents > 10000 || input.risk.level != "low"
  approvers: [finance]
  timeout: 2d
