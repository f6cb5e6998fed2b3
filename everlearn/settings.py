"""Settings, read from `EVERLEARN_*` environment variables."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from everlearn.errors import InvalidInput

MIB = 1024 * 1024


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EVERLEARN_", env_ignore_empty=True, frozen=True)

    max_upload_bytes: PositiveInt = 256 * MIB
    max_upload_rows: PositiveInt = 1_000_000
    max_request_bytes: PositiveInt = 4 * MIB
    max_batch: PositiveInt = 256
    max_text_chars: PositiveInt = 200_000
    max_act_items: PositiveInt = 64
    max_value_chars: PositiveInt = 1_000
    max_wordings: PositiveInt = 16
    max_labels: PositiveInt = 1_000
    max_spans: PositiveInt = 20
    max_nesting: PositiveInt = 64
    max_waiting: PositiveInt = 1_024

    def cite(self, name: str) -> str:
        """Names a limit in a message, so that the reader knows what to change."""
        return f"the limit of {getattr(self, name):,} (EVERLEARN_{name.upper()})"


class Settings(Limits):
    data_dir: Path = Path("everlearn-data")
    database_url: str | None = None
    artifacts_url: str | None = None
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    generator_backbone: str = "google-t5/t5-small"
    classifier_backbone: str = "intfloat/e5-small-v2"
    reader_backbone: str = "deepset/tinyroberta-squad2"
    question_backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    lease_seconds: PositiveFloat = 15.0


def load_settings(data_dir: Path | None = None) -> Settings:
    try:
        return Settings() if data_dir is None else Settings(data_dir=data_dir)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"EVERLEARN_{str(first['loc'][0]).upper()}: {first['msg']}") from None
