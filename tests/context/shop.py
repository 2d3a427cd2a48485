"""A small repository in two languages."""

FILES = {
    "billing/__init__.py": "",
    "billing/tax.py": '''"""Value added tax, as the ministry publishes it each January."""

import os

STANDARD_PERCENT = 21


def rate(country):
    """The percentage for a country."""
    if country == "LU" or country == "MT":
        return 17
    return STANDARD_PERCENT


def unrelated_chore():
    return None
''',
    "billing/invoice.py": '''from billing.tax import rate


class Invoice:
    """What a customer owes."""

    def __init__(self, net, country):
        self.net, self.country = net, country

    def total(self):
        return round(self.net * (100 + rate(self.country)) / 100)

    def archive_forever(self):
        return self.country
''',
    "billing/refunds.py": '''from .invoice import Invoice


def refund_payment(net, gateway):
    """Give the money back."""
    gateway.total()
    return Invoice(net, "NL").total()
''',
    "web/cart.ts": """import { formatPrice as show } from "./money";

export function renderCart(cents: number[]): string {
\treturn cents.map((each) => show(each)).join("```");
}
""",
    "web/money.ts": """/** Cents, as people read them. */
export function formatPrice(cents: number): string {
  return (cents / 100).toFixed(2);
}
""",
}
