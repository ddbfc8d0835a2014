"""ASGI middleware, and the gRPC interceptor that shares its authentication rules."""
