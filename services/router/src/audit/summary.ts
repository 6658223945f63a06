import { create, type DescField, type DescMessage, type Message, ScalarType } from "@bufbuild/protobuf";
import { type ReflectMessage, reflect } from "@bufbuild/protobuf/reflect";

/**
 * Fields that hold users' content, which has no marks to go by and has a record of its own: in the versions of the
 * configuration, the hub, or the task of a question. Of a list, the number of items is shown.
 */
const content =
  /\.(File\.text|Change\.\w+_yaml|AnswerQuestionRequest\.value_json|Import\w+\.(entries|changes|outcomes))$/;
const maxItems = 100;

/** A request or a response as JSON, without content and without bytes, which is what a token's hash is. */
export function summaryOf(schema: DescMessage, message: unknown): string {
  // A handler answers with a plain object.
  return JSON.stringify(membersOf(reflect(schema, create(schema, message as Message))));
}

function membersOf(message: ReflectMessage): object {
  const members = message.fields
    .filter((field) => message.isSet(field))
    .map((field) => [field.jsonName, shownOf(message, field)]);
  return Object.fromEntries(members);
}

function shownOf(message: ReflectMessage, field: DescField): unknown {
  const isContent = content.test(`${field.parent.typeName}.${field.name}`);
  if (field.scalar === ScalarType.BYTES || field.message?.name === "Payload") return undefined;
  const show = (value: unknown): unknown => {
    if (field.message) return membersOf(value as ReflectMessage);
    if (field.enum) return field.enum.value[value as number]?.localName.toLowerCase();
    return typeof value === "bigint" ? Number(value) : value;
  };
  if (field.fieldKind === "list") {
    const items = [...message.get(field)];
    if (isContent) return items.length;
    const rest = items.length > maxItems ? [`and ${items.length - maxItems} more`] : [];
    return [...items.slice(0, maxItems).map(show), ...rest];
  }
  if (isContent) return undefined;
  if (field.fieldKind !== "map") return show(message.get(field));
  return Object.fromEntries([...message.get(field)].map(([key, value]) => [key, show(value)]));
}
