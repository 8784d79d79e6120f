"""What comes back from a sandbox. Student code can forge any of it, so all of it is validated."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from psetkit.sandbox.protocol import LONGEST_ERROR_NAME, LONGEST_MESSAGE, MODULE_NAME, MOST_UNMET_IMPORTS, Limit

_Module = Annotated[str, Field(pattern=f"^{MODULE_NAME}$")]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


class Stream(_Frozen):
    """Printed text."""

    output_type: Literal["stream"]
    name: Literal["stdout", "stderr"]
    text: str


class Display(_Frozen):
    """Something displayed, or a cell's last value, in each of its media types."""

    output_type: Literal["display_data", "execute_result"]
    data: dict[str, Any]
    metadata: dict[str, Any]

    @field_validator("data")
    @classmethod
    def _as_a_notebook_requires(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Drop what would make the notebook invalid: only JSON types may hold anything but text."""
        return {
            kind: content
            for kind, content in data.items()
            if isinstance(content, str) or (kind.startswith("application/") and kind.endswith(("/json", "+json")))
        }


class Traceback(_Frozen):
    """An error, as the notebook shows it."""

    output_type: Literal["error"]
    ename: str
    evalue: str
    traceback: list[str]


class StepError(_Frozen):
    """The exception that ended a step."""

    name: Annotated[str, Field(max_length=LONGEST_ERROR_NAME)]
    message: Annotated[str, Field(max_length=LONGEST_MESSAGE)]


class StepResult(_Frozen):
    """What one step gave."""

    outputs: list[Annotated[Stream | Display | Traceback, Field(discriminator="output_type")]] = []
    figures: list[Any] = []
    """The description of each figure that it showed; None for one that could not be read."""
    evidence: dict[str, Any] | None = None
    """What a probe found."""
    value: bool | float | None = None
    """The cell's last value, if it is a number."""
    error: StepError | None = None
    limit: Limit | None = None
    fatal: bool = False
    """The step ended the child, and the other steps were run again without it."""
    tampered: bool = False
    """What runs the cells may have been replaced, so the lack of an error proves nothing."""
    unconfirmed: bool = False
    """The job ran away before its control step, so nothing shows that an error would have been reported."""
    refused_socket: bool = False
    """It asked for a socket, of which the second tier gives none. So a failure may be the sandbox's doing."""
    failed_lookup: bool = False
    """It looked for a host on the network and found none, whether or not it caught the error."""
    unmet_imports: Annotated[list[_Module], Field(max_length=MOST_UNMET_IMPORTS)] = []
    """The modules that it needed and did not get, whether or not it caught the error."""
    guessed_upload: bool = False
    """It called `files.upload()` where there were several files, any of which the student may have picked."""


class Run(_Frozen):
    """What a job gave, step by step."""

    steps: list[StepResult | None]
    """None for a step that was never reached, because too many before it ran away."""
