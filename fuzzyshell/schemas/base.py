"""What all the JSON models share."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict

Cell = int | float | str | None  # an input's value: a number, a category, a date, or missing


class Json(BaseModel):
    """An object of JSON. The docstring under a field is its description in the schema."""

    model_config = ConfigDict(
        extra="forbid", from_attributes=True, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def of(cls, source: object = None, /, **given: Any) -> dict[str, Any]:
        """The plain data. A required field that is not given is the source's attribute of that name."""
        needed = [name for name, field in cls.model_fields.items() if field.is_required()]
        found = {name: getattr(source, name) for name in needed if name not in given}
        # By way of text, so that NaN becomes null, as JSON wants.
        return json.loads(cls.model_validate(found | given).model_dump_json(exclude_unset=True))
