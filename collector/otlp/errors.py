"""Errors that reject a whole request, each with the HTTP status and gRPC code that OTLP specifies for it."""

from typing import ClassVar

from google.rpc import code_pb2, error_details_pb2, status_pb2

# An SDK has a 10-second deadline for a batch, and drops the batch immediately if the retry delay would exceed it.
RETRY_AFTER_SECONDS = 2


class RequestRejectedError(Exception):
    """Base class. The message is sent to the client and logged, so it must never contain request content.

    Attributes:
        reason: The `reason` label of the `tracesieve_refused_requests_total` metric.
        http_status: The status code of the HTTP response.
        grpc_code: The `google.rpc.Code` of the gRPC response.
    """

    reason: ClassVar[str]
    http_status: ClassVar[int]
    grpc_code: ClassVar[int]

    def to_rpc_status(self) -> status_pb2.Status:
        """Build the `google.rpc.Status` that OTLP uses as the body of an error response."""
        return status_pb2.Status(code=self.grpc_code, message=str(self))


class MalformedRequestError(RequestRejectedError):
    """The body cannot be decompressed or parsed."""

    reason = "malformed"
    http_status = 400
    grpc_code = code_pb2.INVALID_ARGUMENT

    def to_rpc_status(self) -> status_pb2.Status:
        status = super().to_rpc_status()
        violation = error_details_pb2.BadRequest.FieldViolation(field="body", description=str(self))
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
        return status


class RequestTooLargeError(RequestRejectedError):
    """The request exceeds a size limit."""

    reason = "too_large"
    http_status = 413
    grpc_code = code_pb2.RESOURCE_EXHAUSTED


class UnsupportedRequestError(RequestRejectedError):
    """The content type, content encoding or method is not supported."""

    reason = "unsupported"
    http_status = 415
    grpc_code = code_pb2.INVALID_ARGUMENT


class RetryableRequestError(RequestRejectedError):
    """The server cannot process the request now, and the client should retry."""

    reason = "try_later"
    http_status = 503  # Older SDKs do not retry on 429.
    grpc_code = code_pb2.UNAVAILABLE

    def to_rpc_status(self) -> status_pb2.Status:
        status = super().to_rpc_status()
        status.details.add().Pack(build_retry_info())
        return status


def build_retry_info() -> error_details_pb2.RetryInfo:
    """Build the gRPC equivalent of the `Retry-After` header."""
    retry_info = error_details_pb2.RetryInfo()
    retry_info.retry_delay.seconds = RETRY_AFTER_SECONDS
    return retry_info
