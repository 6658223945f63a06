# Each call is a job of its own, named after the run's. The output names the handler's run that each result came from.
kind: Workflow
name: chaos.flow
steps:
  first:
    call: chaos.plain
    input: { job: "${{ input.job }}/first", ms: "${{ input.ms }}" }
    maxAttempts: 20
  each:
    call: chaos.plain
    forEach: [a, b, c]
    concurrency: 2
    input: { job: "${{ input.job }}/${{ item }}", brief: "${{ steps.first.output.run }}" }
    maxAttempts: 20
  rest: { sleep: 600ms, needs: [first] }
  last:
    call: chaos.plain
    needs: [each, rest]
    input: { job: "${{ input.job }}/last", plan: [throw] }
    maxAttempts: 20
output:
  parts:
    first: ${{ steps.first.output.run }}
    a: ${{ steps.each.output[0].run }}
    b: ${{ steps.each.output[1].run }}
    c: ${{ steps.each.output[2].run }}
    last: ${{ steps.last.output.run }}
