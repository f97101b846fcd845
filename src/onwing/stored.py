"""Arrays as fields of the dataclasses that are stored as JSON."""

from typing import Annotated

import numpy as np
from pydantic import GetPydanticSchema
from pydantic_core import core_schema


def _read(stored: object) -> np.ndarray:
    if not isinstance(stored, dict):
        raise ValueError(f"{stored!r} is not a stored array")
    return np.array(stored["values"], np.float64).reshape(stored["shape"])


# An array of floats that pydantic stores as nested lists, with its shape, which an empty list would lose.
Array = Annotated[
    np.ndarray,
    GetPydanticSchema(
        lambda *_: core_schema.no_info_plain_validator_function(
            _read,
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda array: {"shape": list(array.shape), "values": array.ravel().tolist()}
            ),
        )
    ),
]
