"""The model of the config file. Each section is defined in a separate module."""

from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.config.access import AccessConfig
from tracesieve.schemas.config.alerts import AlertsConfig
from tracesieve.schemas.config.attributes import AttributesConfig
from tracesieve.schemas.config.forward import ForwardConfig
from tracesieve.schemas.config.ingest import LimitsConfig, SettlingConfig
from tracesieve.schemas.config.judging import JudgingConfig
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.config.retention import RetentionConfig
from tracesieve.schemas.config.review import ReviewConfig
from tracesieve.schemas.config.sampling import SamplingConfig
from tracesieve.schemas.config.scorers import ScorerSpec, ToolsConfig
from tracesieve.schemas.config.storage import StorageConfig


class Config(StrictModel):
    tools: ToolsConfig = Field(default_factory=ToolsConfig)
    scorers: list[ScorerSpec] = Field(default_factory=list)
    default_scorers: bool = True
    judging: JudgingConfig = Field(default_factory=JudgingConfig)
    redaction: RedactionConfig = Field(default_factory=RedactionConfig)
    attributes: AttributesConfig = Field(default_factory=AttributesConfig)
    sampling: SamplingConfig = Field(default_factory=SamplingConfig)
    alerts: AlertsConfig = Field(default_factory=AlertsConfig)
    review: ReviewConfig = Field(default_factory=ReviewConfig)
    learning: LearningConfig = Field(default_factory=LearningConfig)
    limits: LimitsConfig = Field(default_factory=LimitsConfig)
    settling: SettlingConfig = Field(default_factory=SettlingConfig)
    storage: StorageConfig = Field(default_factory=StorageConfig)
    access: AccessConfig = Field(default_factory=AccessConfig)
    retention: RetentionConfig = Field(default_factory=RetentionConfig)
    forward: ForwardConfig = Field(default_factory=ForwardConfig)
