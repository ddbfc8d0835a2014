"""The JSON API. A handler's docstring is its description in the OpenAPI document."""

from tracesieve.web.api import (
    admin,
    alerts,
    fixtures,
    health,
    judges,
    overview,
    policy,
    redactions,
    review,
    scorers,
    scores,
    search,
    senders,
    sessions,
    tokens,
    traces,
)

API_ROUTERS = (
    admin.router,
    alerts.router,
    fixtures.router,
    health.router,
    judges.router,
    overview.router,
    policy.router,
    redactions.router,
    senders.router,
    review.router,
    scorers.router,
    scores.router,
    search.router,
    sessions.router,
    tokens.router,
    traces.router,
)
