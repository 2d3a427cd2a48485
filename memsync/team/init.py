"""The `init` command: starts a team of one."""

from __future__ import annotations

from memsync.log import credentials, team
from memsync.log.author import Author
from memsync.log.chains import Log
from memsync.log.crypto import KeyPair
from memsync.log.record import team_id
from memsync.log.store import Store
from memsync.project.checkout import Checkout
from memsync.project.home import Home
from memsync.project.views import Views
from memsync.team import placement
from memsync.team.store_setup import (
    bind_and_merge,
    device_name,
    rename_device,
    save_owner_name,
    setup_transaction,
    team_in,
)


def found_team(checkout: Checkout, name: str | None) -> None:
    """Starts a team of one. If the checkout has a team, this at most renames the device."""
    home, shown = Home(checkout.home), device_name(checkout, name)
    device = home.device()
    with placement.lock_data_folder(checkout) as checkout:
        binding = checkout.bindings.of(checkout.clone)
        if binding and not team_in(checkout):  # another `init` was first
            checkout = checkout.on(binding)
        if team_in(checkout):
            with Store(checkout.store).write() as txn:
                if name is not None:
                    rename_device(Author(Log(txn), device), shown)
                save_owner_name(Views.of(txn, checkout.private_log), device)
            return
        recovery = KeyPair()
        secret = credentials.Credential("recovery", team_id(recovery.public), recovery.seed, {})
        home.keep_recovery_key(secret.team, secret.encode())
        place = placement.place_for(checkout, secret.team, device)
        with setup_transaction(checkout.on(place), secret.team) as views:
            team.create_team(views.team.log, recovery, device, shown)
            save_owner_name(views, device)
        bind_and_merge(checkout, place, device, name)
