import { fromJson, toJson } from "@agent-reach/config/expressions";
import { expect, test } from "vitest";
import { Redactor } from "./redactor.ts";

const redacted = (spec, json: string) => toJson(new Redactor(spec).value(fromJson(json))).text;
const everyForm = new Redactor({});

test.each([
  "a.b+tag@mail.example.co.uk",
  "o'brien@example.ie",
  "josé@exämple.de",
  "a%40example.com",
  "+1 (415) 555-0132",
  "+442079460958",
  "+49 30 901820",
  "(415) 555-0132",
  "415.555.0132",
  "1-800-555-0199",
  "020 7946 0958",
  "06 12 34 56 78",
  "4111111111111111",
  "4111 1111 1111 1111",
  "5555-5555-5555-4444",
  "3782 822463 10005",
  "DE89 3704 0044 0532 0130 00",
  "GB82WEST12345698765432",
  "078-05-1120",
])("%s is hidden, and the words round it are not", (personal) => {
  expect(everyForm.text(`use ${personal}, or '${personal}'.`)).toBe("use [redacted], or '[redacted]'.");
});

test.each([
  "2026-12-29T08:09:11.123+01:00",
  "2026-01-02 03:04:05",
  "01/02/2026 10:30",
  "1767000000000",
  "4111111111111112",
  "0.4111111111111111",
  "019b6a3c-4111-7111-8111-411111111111",
  "192.168.100.1000",
  "order 4155550132",
  "1 234 567.89",
  "package@1.2.3",
  "DE00 3704 0044 0532 0130 00",
])("%s is left alone", (text) => {
  expect(everyForm.text(text)).toBe(text);
});

test("a card is found between other numbers, in a key and as a number", () => {
  expect(everyForm.text("2026 4111 1111 1111 1111 12 28")).toBe("2026 [redacted] 12 28");
  expect(redacted({}, '{"a@example.com":4111111111111111,"b@example.com":18446744073709551617}')).toBe(
    '{"[redacted] 1":"[redacted]","[redacted] 2":18446744073709551617}',
  );
});

test("a field is found at any depth, through lists and in any spelling, and no form is then looked for", () => {
  const json =
    '{"name":"a@example.com","orders":[{"Customer":{"name":"N","Birth_Date":{"y":1}}}],"__proto__":{"birth-date":1}}';
  expect(redacted({ fields: ["birthDate", "orders.customer.name"] }, json)).toBe(
    '{"name":"a@example.com","orders":[{"Customer":{"name":"[redacted]","Birth_Date":"[redacted]"}}],"__proto__":{"birth-date":"[redacted]"}}',
  );
});

test.each([
  ['400: {"id":1,"full_name":"A \\"B\\" C","n":2}', '400: {"id":1,"full_name":[redacted],"n":2}'],
  ['400: {"fullName":{"first":"A","la', '400: {"fullName":[redacted]'],
  ["<fullName>A B</fullName>", "<fullName>[redacted]</fullName>"],
  ["id=1&full_name=A+B&n=2", "id=1&full_name=[redacted]&n=2"],
  ["fullName is required", "fullName is required"],
  ["nobody is called Ann Other", "nobody is called [redacted]"],
])("a message loses a named field's value: %s", (text, expected) => {
  const redactor = new Redactor({ fields: ["fullName"] });
  expect(redactor.text(text, redactor.echoes([text], [{ to: [{ fullName: "Ann Other" }] }]))).toBe(expected);
});

// In quadratic time, each would outlast the test.
test.each(["a", "a@", "a.", "a'", "4", "4111 x", "+1", "DE89 x", 'name:"'])(
  "half a megabyte of %j is gone through",
  (unit) => {
    const text = unit.repeat(2 ** 20 / unit.length / 2);
    expect(
      new Redactor({ fields: ["name"], patterns: ["email", "phone", "card", "iban", "ssn"] }).text(
        `${text}"\n a@example.com`,
      ),
    ).toMatch(/\[redacted]$/);
  },
);
