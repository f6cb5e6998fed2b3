"""Settings, read from `EVERLEARN_*` environment variables."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from everlearn.core.errors import InvalidInput, excerpt

MIB = 1024 * 1024
T = TypeVar("T")

NO_VERIFIER = "none"

# Publishers of the usual backbones. A folder is not among them, or a task could read any on the machine.
_USUAL_BACKBONES = (
    "sclstm,scvae,t5-*,gpt2*,distilgpt2,google-t5/*,google/*,openai-community/*,distilbert/*,google-bert/*,"
    "FacebookAI/*,facebook/*,sentence-transformers/*,intfloat/*,BAAI/*,deepset/*,cross-encoder/*"
)


def _split(given: Any) -> Any:
    return [part.strip() for part in given.split(",") if part.strip()] if isinstance(given, str) else given


Listed = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_split)]


class Limits(BaseSettings):
    """The bounds on what a request or an upload may hold."""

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
    max_batch_chars: PositiveInt = 1_000_000
    max_json_values: PositiveInt = 500_000
    max_request_seconds: PositiveInt = 900
    max_buffered_bytes: PositiveInt = 64 * MIB
    max_header_bytes: PositiveInt = 32 * 1024
    max_stall_seconds: PositiveInt = 20
    max_connections: PositiveInt = 4_096
    max_event_streams: PositiveInt = 256
    max_row_chars: PositiveInt = 16 * MIB
    max_upload_memory_bytes: PositiveInt = 1_024 * MIB
    max_evaluation_rows: PositiveInt = 20_000
    max_evaluation_chars: PositiveInt = 32 * MIB

    def cite(self, name: str) -> str:
        """Names a limit in a message, so that the reader knows what to change."""
        return f"the limit of {getattr(self, name):,} (EVERLEARN_{name.upper()})"


class Settings(Limits):
    data_dir: Path = Path("everlearn-data")
    database_url: str | None = None
    artifacts_url: str | None = None
    redis_url: str | None = None
    s3_endpoint_url: str | None = None
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None
    s3_region: str | None = None
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    precision: Literal["auto", "float32"] = "auto"
    generator_backbone: str = "google-t5/t5-small"
    verifier_backbone: str = "cross-encoder/nli-MiniLM2-L6-H768"
    classifier_backbone: str = "intfloat/e5-small-v2"
    reader_backbone: str = "deepset/tinyroberta-squad2"
    question_backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    reranker_backbone: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    warm_seconds: float = Field(default=5.0, ge=0, le=600)
    lease_seconds: PositiveFloat = 15.0
    key_grace_seconds: float = Field(default=300.0, ge=5)
    rasa_mapping: Path | None = None

    gate_margin: float = Field(default=10.0, ge=0, le=100)
    stage_versions: bool = False
    keep_versions: int = Field(default=20, ge=2)

    review_size: int = Field(default=0, ge=0, le=10_000)  # off unless asked for, since it stores users' text
    review_days: float = Field(default=30.0, gt=0, le=36_500)
    review_below: float = Field(default=0.6, ge=0, le=1)
    evaluation_days: float = Field(default=30.0, gt=0, le=36_500)

    api_keys: Listed[SecretStr] = ()
    admin_keys: Listed[SecretStr] = ()
    open_to_api_keys: Listed[Literal["examples", "full"]] = ()
    allow_no_keys: bool = False
    allowed_hosts: Listed[str] = ()
    allowed_backbones: Listed[str] = tuple(_split(_USUAL_BACKBONES))

    log_format: Literal["auto", "json", "text"] = "auto"
    log_every_request: bool = False
    otel_endpoint: str | None = None
    drain_seconds: float = Field(default=0.0, ge=0, le=600)

    def check_backbones(self, options: dict[str, Any]) -> None:
        """Refuses options that name a backbone which is neither a default nor allowed."""
        defaults = [value for setting, value in self if setting.endswith("_backbone")]
        named = (one for one in options.items() if one != ("verifier_backbone", NO_VERIFIER))
        for name in (value for option, value in named if option.endswith("backbone")):
            is_allowed = any(_path_matches(name, pattern) for pattern in self.allowed_backbones)
            if name not in defaults and not is_allowed:
                raise InvalidInput(f"the backbone {excerpt(name, 200)} is not in EVERLEARN_ALLOWED_BACKBONES")


def _path_matches(path: str, pattern: str) -> bool:
    """Matches name by name. A `*` stands for any part of one name, and never for `..`."""
    names, patterns = path.split("/"), pattern.split("/")
    return ".." not in names and len(names) == len(patterns) and all(map(fnmatchcase, names, patterns))


def load_settings(data_dir: Path | None = None) -> Settings:
    try:
        return Settings() if data_dir is None else Settings(data_dir=data_dir)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"EVERLEARN_{str(first['loc'][0]).upper()}: {first['msg']}") from None
