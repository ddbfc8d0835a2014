"""The list of built-in dialects."""

from tracesieve.collector.dialects import (
    dspy,
    genai,
    google_adk,
    haystack,
    langchain,
    langfuse,
    langsmith,
    litellm,
    logfire,
    mlflow,
    native,
    openai_agents,
    openinference,
    openlit,
    openllmetry,
    smolagents,
    vercel,
)

# Among dialects of equal `rank`, an earlier entry takes precedence.
BUILT_IN_DIALECTS = (
    dspy.dialect,
    genai.dialect,
    google_adk.dialect,
    haystack.dialect,
    langchain.dialect,
    langfuse.dialect,
    langsmith.dialect,
    litellm.dialect,
    logfire.dialect,
    mlflow.dialect,
    native.dialect,
    openai_agents.dialect,
    openinference.dialect,
    openlit.dialect,
    openllmetry.dialect,
    smolagents.dialect,
    vercel.dialect,
)
