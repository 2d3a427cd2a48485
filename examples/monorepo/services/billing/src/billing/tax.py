"""Value-added tax by country."""

VAT_PERCENT = {"DE": 19, "FR": 20, "IE": 23}


class UnknownCountryError(ValueError):
    """The shop does not sell there."""


def vat_cents(net_cents: int, country: str) -> int:
    """The tax on an amount, with half a cent rounded up."""
    if country not in VAT_PERCENT:
        raise UnknownCountryError(country)
    return (net_cents * VAT_PERCENT[country] + 50) // 100
