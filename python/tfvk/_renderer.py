"""Renders chat templates for the library, in Jinja2's sandbox and with transformers' helpers."""

import json
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tfvk import _structs as c
from tfvk._errors import InputError
from tfvk._loader import report

# As the bytes 0xfe and 0xff, which no UTF-8 has.
OPENS, CLOSES = "\udcfe", "\udcff"


class Generation(Extension):
    """Marks what {% generation %} encloses."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("mark"), [], [], body)

    def mark(self, caller: Callable[[], str]) -> str:
        return OPENS + caller() + CLOSES


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter would escape it for HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


@lru_cache(maxsize=8)
def _compiled(template: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, loopcontrols]
    )
    sandbox.filters["tojson"] = _to_json
    return sandbox.from_string(template, globals={"raise_exception": _raise_exception})


def _rendered(request: dict[str, Any]) -> bytes:
    today = date.fromisoformat(request["date"])
    try:
        text = _compiled(request["template"]).render(
            request["variables"], strftime_now=today.strftime
        )
        return text.encode(errors="surrogateescape")
    except Exception as error:
        raise InputError(f"the chat template fails: {error}") from None


class Renderer:
    def __init__(self) -> None:
        self._text = b""
        self.struct = c.tfvk_renderer(render=c.tfvk_renderer_render(self._render))

    def _render(self, _context: int, request: bytes, text: Any, size: Any, error: Any) -> int:
        try:
            self._text = _rendered(json.loads(request))
            text[0], size[0] = self._text, len(self._text)
            return 0
        except BaseException as raised:
            return report(raised, error)
