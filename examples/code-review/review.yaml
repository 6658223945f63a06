kind: Workflow
name: code.improve
description: Revises code until a majority of its reviewers approves
input:
  type: object
  required: [code]
  properties: { code: { type: string } }
steps:
  revision:
    repeat:
      max: 4
      until: steps.review.output.verdict != "revise"
      steps:
        write:
          call: code.write
          input:
            code: "${{ round == 1 ? input.code : previous.write.output.code }}"
            ballots: "${{ round == 1 ? [] : previous.review.output.ballots }}"
        review:
          decide: code.review
          input: { code: "${{ steps.write.output.code }}" }
          rules:
            - if: steps.write.output.code.contains("PRIVATE KEY")
              verdict: reject
              reason: it holds a private key
          count: 3
          deadline: 1m
          choices: [approve, revise, reject]
          arbiter: { capability: code.arbitrate }
          notes: ${{ steps.write.output.notes }} # for the arbiter alone
checks:
  - that: steps.revision.output.review.verdict == "approve"
    message: the code was rejected
output:
  code: ${{ steps.revision.output.write.code }}
---
kind: Policy
capability: code.improve
budget: { tasks: 50 }
