"""Taking back: removing people, revoking invites, and the recovery key."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from memsync.errors import MemsyncError
from memsync.files import read_text
from memsync.log.chains import Log, now
from memsync.sync import remotes
from memsync.workspace.project import Views
from memsync.workspace.team.membership import Membership
from memsync.workspace.team.results import AfterRemoval, Member, Revoked

if TYPE_CHECKING:
    from memsync.log.author import Author
    from memsync.log.roster import Roster, Seat


class Trust(Membership):
    def remove_member(self, who: str, *, recovery_key: str | None = None) -> list[AfterRemoval]:
        """Remove the devices called `who`, or the one whose id starts so, and change keys.

        Returns every device, as `members` does.
        """
        from memsync.log import team
        from memsync.log.roster import roster_of

        unheard = self._hear_latest()
        devices = {bytes.fromhex(member.device) for member in self._devices_called(who)}
        with self._writing() as views:
            author = self._authority(views, recovery_key)
            # Not even with the recovery key: the team's next key would be made, and stay, here.
            self._author(views.team).seat()
            if self._device.public in devices:
                raise MemsyncError(
                    "forbidden",
                    "a device cannot remove itself",
                    "name your other device by its id, from `memsync members`; "
                    "or have this one removed from a device that stays",
                )
            roster = roster_of(author.log)
            seats = [seat for seat in roster.members if seat.device in devices]
            team.remove(author, seats)
            loose_ends = list(_loose_ends(views, roster, seats))
        warnings = tuple(filter(None, [unheard, self._announce(), *loose_ends]))
        return [
            AfterRemoval(**vars(member), just_removed=is_gone, warnings=warnings * is_gone)
            for member in self.members()
            for is_gone in [bytes.fromhex(member.device) in devices]
        ]

    def revoke_invite(self, id: str) -> Revoked:
        """Close an invite, named by its id or pasted whole, and change keys.

        Whoever has joined through it stays.
        """
        from memsync.log import passes, team
        from memsync.log.crypto import KeyPair
        from memsync.log.roster import roster_of

        prefix = id.strip().lower()
        key = KeyPair(passes.decode(id, "invite").seed).public if "memsync" in prefix else None
        unheard = self._hear_latest()
        with self._writing() as views:
            roster = roster_of(views.team.log)
            found = [
                each
                for each in roster.invites.values()
                if (each.key == key and each.id in roster.valid)
                or (prefix and each.id.hex().startswith(prefix))
            ]
            if key and not found:
                raise MemsyncError(
                    "unknown_id", "this team has no such invite", "see `memsync invite --list`"
                )
            if len(found) != 1:
                raise MemsyncError(
                    "ambiguous_id" if found else "unknown_id",
                    f"{'several invites have' if found else 'no invite has'} "
                    f"an id that starts with {id[:64]!r}",
                    "`memsync invite --list` shows them",
                )
            team.revoke(self._author(views.team), found[0])
        warning = self._announce() or unheard
        invite = next(each for each in self.invites() if each.id == found[0].id.hex())
        return Revoked(**vars(invite), warning=warning)

    def recovery_key(self) -> str:
        """The key that `init` made, if it is still on this machine. It carries the remotes."""
        from memsync.log import passes

        with self._store.read() as txn:
            path, urls = self._home.recovery_file(Log(txn).team), remotes.urls(Log(txn))
        if not path.exists():
            raise MemsyncError(
                "not_found",
                "the recovery key is not on this machine",
                "it is printed only once, by whoever ran `memsync init`",
            )
        return passes.decode(read_text(path, 1 << 16), "recovery")._replace(remotes=urls).encode()

    def forget_recovery_key(self) -> None:
        self._home.recovery_file(self._replica().team).unlink(missing_ok=True)

    def _hear_latest(self) -> str | None:
        """Pull first: a removal voids what it has not seen, and that should be little."""
        try:
            self.pull()
        except MemsyncError as error:
            if error.code != "no_remote":
                return f"what had not reached this replica is void, as it could not pull: {error}"
        return None

    def _devices_called(self, who: str) -> list[Member]:
        members, typed = self.members(), who.strip()
        named = [m for m in members if m.name == typed]
        named = named or [m for m in members if m.name.casefold() == typed.casefold()]
        by_id = [m for m in members if len(typed) >= 4 and m.device.startswith(typed.lower())]
        if len(typed) == 64 and by_id:  # nobody can take this from a device by renaming
            named = []
        if (named and by_id and named != by_id) or (not named and len(by_id) > 1):
            raise MemsyncError(
                "ambiguous_id",
                f"{typed[:64]!r} could mean several devices",
                "give a device's whole id, from `memsync members --json`",
            )
        current = [member for member in named or by_id if not member.removed]
        if not current:
            cause = "was removed already" if named or by_id else "is not on the team"
            raise MemsyncError("unknown_id", f"{typed[:64]!r} {cause}", "see `memsync members`")
        return current

    def _authority(self, views: Views, recovery_key: str | None) -> Author:
        from memsync.log import keyring, passes
        from memsync.log.author import Author
        from memsync.log.crypto import KeyPair

        if recovery_key is None:
            return self._author(views.team)
        given, log = passes.decode(recovery_key, "recovery"), views.team.log
        if given.team != log.team:
            raise MemsyncError("wrong_team", "that recovery key is another team's", "check it")
        keyring.collect(log, KeyPair(given.seed))
        return Author(log, KeyPair(given.seed))


def _loose_ends(views: Views, before: Roster, removed: Sequence[Seat]) -> Iterator[str]:
    """What a removal has closed besides, and the ways back in that it leaves open."""
    from memsync.log.roster import roster_of

    after, gone = roster_of(views.team.log), {seat.id for seat in removed}
    usable = [invite.id for invite in before.live_invites if invite.expires > now()]
    if closed := [id_.hex()[:8] for id_ in usable if not after.is_live(id_)]:
        yield (
            f"the invites that they made or joined through are revoked: {', '.join(closed)}. "
            "Anyone who has yet to use one needs a new one"
        )
    if still := [id_.hex()[:8] for id_ in usable if after.is_live(id_)]:
        yield (
            f"these invites still work: {', '.join(still)}. "
            "If they may have seen one, run `memsync invite --revoke ID`"
        )
    below = [seat for seat in after.members if seat.parent in gone]
    if bots := [views.team.name(seat.id) for seat in below if seat.invite is None]:
        yield (
            "the tokens that they made still work, and they may have kept them: "
            f"{', '.join(bots)}. Remove those too, and make new ones"
        )
    if any(seat.depth == 1 and seat.invite is None for seat in removed):
        yield "they once had the recovery key. If they kept a copy, only a new team shuts them out"
