"""An example order-status agent for trying tracesieve. Its model is scripted, so it needs no API key.

Version 1 is correct. Version 2 cancels an order without being asked when the customer says that it is late. It also
invents a tracking link for an order that does not exist, which the example's config has no rule for.
"""

from tracesieve.example.agent import OrderAgent
from tracesieve.example.shop import Shop
from tracesieve.example.traffic import run_conversations

v1 = OrderAgent(version=1)
v2 = OrderAgent(version=2)

__all__ = ["OrderAgent", "Shop", "run_conversations", "v1", "v2"]
