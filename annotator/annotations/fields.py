"""JSON columns through orjson, for the structures that imports and exports move by the thousand."""

import json
from typing import Any

import orjson

from annotator.rows import as_json


class FastEncoder(json.JSONEncoder):
    def encode(self, value: Any) -> str:
        return as_json(value)


class FastDecoder(json.JSONDecoder):
    def __init__(self) -> None:
        """The standard scanner is not built: it would cost more than the decoding."""

    def decode(self, text: str, *_: Any) -> Any:
        return orjson.loads(text)
