"""Writes the C# types and clients of a proto descriptor set, which it reads from standard input.

The code needs only `Wire/`, so that the package depends on no library. scripts/generate-clients runs this.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
    ServiceDescriptorProto,
)

Field = FieldDescriptorProto
Comments = dict[tuple[int, ...], str]

# The typed calls use these as they are, so they are in the namespace that every application imports.
EVERYDAY_TYPES = {"CancelOutcome", "Digest", "OnConflict", "RetryPolicy", "ScheduleOutcome", "State", "Window"}


@dataclass(frozen=True)
class Kind:
    """A C# type, and the name of the methods of WireReader and WireWriter for it. A message has no default."""

    type: str
    method: str
    default: str | None = "default"

    def write(self, number: int, value: str) -> str:
        return f"writer.{self.method}({number}, {'(int)' if self.method == 'Enum' else ''}{value});"

    def read(self) -> str:
        if self.method == "Message":
            return f"reader.Message<{self.type}>()"
        return f"({self.type})reader.Int32()" if self.method == "Enum" else f"reader.{self.method}()"


SCALARS = {
    Field.TYPE_BOOL: Kind("bool", "Bool"),
    Field.TYPE_BYTES: Kind("byte[]", "Bytes", None),
    Field.TYPE_DOUBLE: Kind("double", "Double"),
    Field.TYPE_INT32: Kind("int", "Int32"),
    Field.TYPE_INT64: Kind("long", "Int64"),
    Field.TYPE_SINT32: Kind("int", "SInt32"),
    Field.TYPE_STRING: Kind("string", "String", '""'),
    Field.TYPE_UINT32: Kind("uint", "UInt32"),
    Field.TYPE_UINT64: Kind("ulong", "UInt64"),
}
WELL_KNOWN = {
    ".google.protobuf.Duration": Kind("TimeSpan", "Duration", None),
    ".google.protobuf.FieldMask": Kind("IReadOnlyList<string>", "FieldMask", None),
    ".google.protobuf.Timestamp": Kind("DateTimeOffset", "Timestamp", None),
}


def pascal(name: str) -> str:
    return name.title().replace("_", "")


def namespace(name: str) -> str:
    return "Delayq" if name in EVERYDAY_TYPES else "Delayq.V1"


def type_name(full_name: str) -> str:
    name = full_name.rpartition(".")[2]
    return f"global::{namespace(name)}.{name}"


def kind_of(field: Field) -> Kind:
    if field.type == Field.TYPE_ENUM:
        return Kind(type_name(field.type_name), "Enum")
    if field.type == Field.TYPE_MESSAGE:
        return WELL_KNOWN.get(field.type_name, Kind(type_name(field.type_name), "Message", None))
    return SCALARS[field.type]


def summary(comments: Comments, path: tuple[int, ...], fallback: str) -> str:
    return f"/// <summary>{escape(' '.join(comments.get(path, fallback).split()), quote=False)}</summary>"


@dataclass(frozen=True)
class Property:
    """The code for one field."""

    declaration: str
    write: str
    read: str


def property_of(message: DescriptorProto, field: Field) -> Property:
    # C# does not allow a member to have the name of its class.
    name = pascal(field.name) + ("Value" if pascal(field.name) == message.name else "")
    kind, number = kind_of(field), field.number
    if entry := next((it for it in message.nested_type if field.type_name.endswith(f".{it.name}")), None):
        value = kind_of(entry.field[1])
        return Property(
            f"Dictionary<string, {value.type}> {name} {{ get; init; }} = [];",
            f"foreach (var (key, value) in {name}) {{ var start = writer.Begin({number}); writer.String(1, key); "
            f"{value.write(2, 'value')} writer.End(start); }}",
            f"reader.Entry({name}, {value.default}, static reader => {value.read()});",
        )
    if field.label == Field.LABEL_REPEATED:
        add = f"{name}.Add({kind.read()});"
        return Property(
            f"List<{kind.type}> {name} {{ get; init; }} = [];",
            f"foreach (var item in {name}) {kind.write(number, 'item')}",
            f"reader.Packed(reader => {add[:-1]});" if kind.default == "default" else add,
        )
    read = f"{name} = {kind.read()};"
    if kind.default and not field.HasField("oneof_index"):
        start = ' = "";' if kind.type == "string" else ""
        write = f"if ({name} != {kind.default}) {kind.write(number, name)}"
        return Property(f"{kind.type} {name} {{ get; set; }}{start}", write, read)
    accessors = "get; set;"
    if field.HasField("oneof_index") and not field.proto3_optional:
        slot = f"_{message.oneof_decl[field.oneof_index].name}"
        accessors = f"get => ({kind.type}?){slot}.Get({number}); set => {slot}.Set({number}, value);"
    write = f"if ({name} is {{ }} field{number}) {kind.write(number, f'field{number}')}"
    return Property(f"{kind.type}? {name} {{ {accessors} }}", write, read)


def message_lines(message: DescriptorProto, comments: Comments, path: tuple[int, ...]) -> Iterator[str]:
    properties = [property_of(message, field) for field in message.field]
    yield summary(comments, path, f"The message {message.name} of the proto.")
    yield f"public sealed class {message.name} : IWireMessage\n{{"
    for index in sorted(
        {it.oneof_index for it in message.field if it.HasField("oneof_index") and not it.proto3_optional}
    ):
        yield f"    private OneOf _{message.oneof_decl[index].name};"
    for index, one in enumerate(properties):
        yield f"    {summary(comments, (*path, DescriptorProto.FIELD_FIELD_NUMBER, index), '')}"
        yield f"    public {one.declaration}"
    yield "    void IWireMessage.Write(WireWriter writer)\n    {"
    yield from (f"        {one.write}" for one in properties)
    yield "    }\n    void IWireMessage.ReadField(int number, WireReader reader)\n    {"
    yield "        switch (number)\n        {"
    for field, one in zip(message.field, properties, strict=True):
        yield f"            case {field.number}: {one.read} break;"
    yield "            default: reader.Skip(); break;\n        }\n    }\n}"


def enum_lines(enum: EnumDescriptorProto, comments: Comments, path: tuple[int, ...]) -> Iterator[str]:
    yield summary(comments, path, f"The enum {enum.name} of the proto.")
    yield f"public enum {enum.name}\n{{"
    for index, value in enumerate(enum.value):
        yield f"    {summary(comments, (*path, EnumDescriptorProto.VALUE_FIELD_NUMBER, index), '')}"
        yield f"    {pascal(value.name).removeprefix(enum.name)} = {value.number},"
    yield "}"


def service_lines(service: ServiceDescriptorProto, comments: Comments, path: tuple[int, ...]) -> Iterator[str]:
    yield summary(comments, path, "")
    yield f"public sealed class {service.name}Client\n{{\n    private readonly Transport _transport;"
    yield f"    internal {service.name}Client(Transport transport) => _transport = transport;"
    for index, method in enumerate(service.method):
        request, response = type_name(method.input_type), type_name(method.output_type)
        result, call, timeout = (
            ("IAsyncEnumerable", "Stream", "") if method.server_streaming else ("Task", "Call", "timeout, ")
        )
        yield f"    {summary(comments, (*path, ServiceDescriptorProto.METHOD_FIELD_NUMBER, index), '')}"
        yield (
            f"    public {result}<{response}> {method.name}Async({request} request, "
            f"{timeout and 'TimeSpan? timeout = null, '}CancellationToken cancellationToken = default) =>"
        )
        yield (
            f'        _transport.{call}Async<{response}>("delayq.v1.{service.name}/{method.name}", '
            f"WireWriter.Encode(request), {timeout}cancellationToken);"
        )
    yield "}"


def file_lines(file: FileDescriptorProto) -> Iterator[str]:
    comments = {tuple(it.path): it.leading_comments for it in file.source_code_info.location if it.leading_comments}
    yield f"// <auto-generated>From {file.name}, by scripts/generate-clients.</auto-generated>"
    yield "#nullable enable\nusing Delayq.Wire;"
    parts = [
        *((it.name, service_lines(it, comments, (file.SERVICE_FIELD_NUMBER, n))) for n, it in enumerate(file.service)),
        *((it.name, enum_lines(it, comments, (file.ENUM_TYPE_FIELD_NUMBER, n))) for n, it in enumerate(file.enum_type)),
        *(
            (it.name, message_lines(it, comments, (file.MESSAGE_TYPE_FIELD_NUMBER, n)))
            for n, it in enumerate(file.message_type)
        ),
    ]
    for name, lines in parts:
        yield from (f"\nnamespace {namespace(name)} {{", *lines, "}")


if __name__ == "__main__":
    for described in FileDescriptorSet.FromString(sys.stdin.buffer.read()).file:
        target = Path(__file__).parent / f"src/Delayq/Generated/{pascal(Path(described.name).stem)}.g.cs"
        target.parent.mkdir(exist_ok=True)
        target.write_text("\n".join(file_lines(described)) + "\n")
