# What the public documents lack.
openapi: 3.0.3
info: { title: Awkward, version: "1.0" }
servers:
  - url: https://{region}.orders.example/v1
    variables: { region: { default: eu } }
security: [{ key: [], session: [] }]
paths:
  /shops/{id}/orders/{order-id}.{format}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: string, readOnly: true } }
      - { name: order-id, in: path, required: true, schema: { type: integer, minimum: 0, exclusiveMinimum: true } }
      - { name: format, in: path, required: true, schema: { type: string, enum: [json] } }
    put:
      operationId: replace order
      summary: Costs ${{ input.total }}, or {{ input.price }}
      parameters:
        - { name: id, in: query, schema: { type: integer } }
        - { name: id, in: cookie, schema: { type: boolean } }
        - { name: body, in: query, required: true, schema: { type: string, default: "${{ task.id }}" } }
        - { name: "page[size]", in: query, schema: { type: integer } }
        - { name: "it's", in: query, schema: { type: string } }
        - { name: in, in: query, schema: { type: string } }
        - { name: X-Key, in: header, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/merge-patch+json: { schema: { $ref: "#/components/schemas/Order" } }
      responses: { "200": { description: Done } }
  /orders:
    get:
      parameters:
        - name: where
          in: query
          content: { application/json: { schema: { type: object, properties: { total: { type: number } } } } }
        - name: X-Where
          in: header
          content: { application/json: { schema: { type: object, properties: { note: { type: string } } } } }
      responses: { "200": { description: Done } }
    head:
      responses: { "200": { description: Done } }
    delete:
      security: [{ machine: [orders.write, orders.read] }]
      requestBody:
        content: { application/json: { schema: { type: array, items: { type: integer } } } }
      responses: { "200": { description: Done } }
    post:
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              properties:
                skus: { type: array, items: { type: string } }
                address: { type: object, properties: { street: { type: string } } }
                labels: { type: object, properties: { colour: { type: string } } }
            encoding: { skus: { explode: false }, labels: { style: deepObject, explode: true } }
      responses: { "200": { description: Done } }
  /orders/größe/close:
    post:
      parameters: [{ name: reason, in: query, schema: { type: string } }]
      responses: { "200": { description: Done } }
  /notes:
    post:
      requestBody:
        required: true
        content: { text/markdown: { schema: { type: string } } }
      responses: { "200": { description: Done } }
    put:
      requestBody:
        required: true
        content: { application/xml: { schema: { type: string } } }
      responses: { "200": { description: Done } }
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Key }
    session: { type: apiKey, in: cookie, name: session }
    machine:
      type: oauth2
      flows: { clientCredentials: { tokenUrl: "https://login.example/token", scopes: {} } }
  schemas:
    Order:
      type: object
      required: [number, id]
      properties:
        number: { type: integer, readOnly: true }
        id: { type: string }
        note: { type: string, nullable: true }
        parts: { type: array, items: { $ref: "#/components/schemas/Order" } }
