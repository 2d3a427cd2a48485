"""What a customer owes for an order."""

from dataclasses import dataclass

from .tax import vat_cents


@dataclass(frozen=True)
class Invoice:
    order_id: str
    country: str
    net_cents: int

    @property
    def total_cents(self) -> int:
        return self.net_cents + vat_cents(self.net_cents, self.country)
