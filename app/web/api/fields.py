"""Field types that several request models share."""

from typing import Annotated

from pydantic import StringConstraints

from tracesieve.services.traces import TRACE_ID_PATTERN

TraceId = Annotated[str, StringConstraints(pattern=TRACE_ID_PATTERN, to_lower=True)]
