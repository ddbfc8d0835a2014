"""The request handlers of the review app's HTML pages."""

from tracesieve.web.pages import alerts, issues, judges, overview, review, sign_in, topics, trace_detail, traces

PAGE_ROUTERS = (
    alerts.router,
    issues.router,
    judges.router,
    overview.router,
    review.router,
    sign_in.router,
    topics.router,
    trace_detail.router,
    traces.router,
)
