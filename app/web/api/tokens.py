"""Endpoints for managing access tokens."""

from fastapi import APIRouter
from pydantic import Field

from tracesieve.common.errors import UserError
from tracesieve.schemas.base import StrictModel
from tracesieve.services.tokens import Permission, Token
from tracesieve.web.dependencies import AppServices
from tracesieve.web.middleware.permissions import ADMIN_PREFIX

router = APIRouter(prefix=ADMIN_PREFIX, tags=["access"])


class TokenName(StrictModel):
    name: str = Field(pattern=r"^\w[\w .@+()-]{0,99}$")
    """The name of the token's owner. A reviewer's decisions are recorded under this name."""


class CreateTokenRequest(TokenName):
    role: Permission


@router.get("/tokens")
def list_tokens(services: AppServices) -> dict[str, list[Token]]:
    """List all tokens, including revoked ones, without their secrets."""
    return {"tokens": services.tokens.list_tokens()}


@router.post("/tokens")
def create_token(body: CreateTokenRequest, services: AppServices) -> dict[str, str]:
    """Create a token. Only this response contains its secret. Once a token exists, every request requires one."""
    if not services.requires_authentication and body.role != "admin":
        raise UserError("the first token must have the role admin, because only an admin can create further tokens")
    return {"token": services.tokens.create_token(body.name, body.role)}


@router.post("/tokens/revoke")
def revoke_token(body: TokenName, services: AppServices) -> dict[str, str]:
    """Revoke a token and end its browser sessions. Other processes apply the change within a few seconds."""
    services.tokens.revoke_token(body.name)
    return {"revoked": body.name}
