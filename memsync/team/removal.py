"""Removes members and revokes invites, and changes the team's keys to shut them out."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from memsync.brain import held
from memsync.brain.entry import Entry
from memsync.errors import MemsyncError
from memsync.log import credentials, keyring, team
from memsync.log.author import Author
from memsync.log.chains import Log, now
from memsync.log.crypto import KeyPair
from memsync.log.roster import Roster, Seat, roster_of
from memsync.log.team import expired_invites, require_admin
from memsync.project.project import Project
from memsync.project.views import Views
from memsync.sync import remotes
from memsync.system.files import read_text
from memsync.team.device_names import find_device, similar_names_warning
from memsync.team.duties import follow_removals
from memsync.team.members import announce, list_invites, list_members, pull_latest
from memsync.team.remote_list import urls_to_share
from memsync.team.results import AfterRemoval, Revoked
from memsync.team.sync import replica_of


def remove_member(
    project: Project,
    who: str,
    *others: str,
    recovery_key: str | None = None,
    force: bool = False,
    keep_tokens: bool = False,
) -> list[AfterRemoval]:
    """Removes devices, each given by its name or the start of its id, and changes keys.

    The tokens that they made go too. Returns every device, as `list_members` does.
    """
    pull_warning = _pull_before_closing(project, force)
    members = list_members(project)
    chosen = [find_device(members, typed) for typed in (who, *others)]
    devices = {bytes.fromhex(member.device) for member in chosen}
    with project.writing() as views:
        author = _removal_author(project, views, recovery_key)
        # This raises for a non-member, even with the recovery key: the next key is made here.
        project.author(views.team).seat()
        roster = roster_of(author.log)
        if not keep_tokens:
            devices |= {seat.device for seat in roster.tokens_made_by(devices)}
        if project.device.public in devices:
            raise MemsyncError(
                "forbidden",
                "a device cannot remove itself",
                "name your other device by its id, from `memsync members`; "
                "or have this one removed from a device that stays",
            )
        seats = [seat for seat in roster.members if seat.device in devices]
        team.remove(author, seats)
        access_warnings = list(_access_warnings(views, roster, seats))
    follow_removals(project)
    push_warning, members = announce(project), list_members(project)
    warnings = tuple(
        filter(
            None,
            [pull_warning, push_warning, *access_warnings, similar_names_warning(members, chosen)],
        )
    )
    gone = {device.hex() for device in devices}
    return [
        AfterRemoval(
            **vars(member),
            just_removed=member.device in gone,
            warnings=warnings if member.device in gone else (),
        )
        for member in members
    ]


def held_entries(project: Project, *, adopt: Sequence[str] = ()) -> list[Entry]:
    """Lists the work that a removal or a revocation left without effect, as its author left it.

    With `adopt`, an admin gives effect to those entries, and they are returned instead.
    """
    if not adopt:
        with project.reading() as views:
            work = held.held_work(views.team)
            return [held.as_entry(views.team, revisions) for revisions in work.values()]
    with project.changing() as views:
        view, admin = views.team, project.author(views.team)
        require_admin(admin, "adopt held work")
        work = held.held_work(view)
        typed = [adopt] if isinstance(adopt, str) else adopt
        ids = dict.fromkeys(_held_id(work, each) for each in typed)
        for id_ in ids:
            held.adopt(view, admin, work[id_])
        return [project.here(view, row) for row in map(view.row, ids) if row]


def revoke_invite(project: Project, id: str, *, force: bool = False) -> Revoked:
    """Revokes an invite, named by its id or pasted whole, and changes keys.

    Whoever has joined through it stays.
    """
    prefix = id.strip().lower()
    key = KeyPair(credentials.decode(id, "invite").seed).public if "memsync" in prefix else None
    pull_warning = _pull_before_closing(project, force)
    with project.writing() as views:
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
        team.revoke(project.author(views.team), found[0])
    follow_removals(project)
    warning = ". ".join(filter(None, [pull_warning, announce(project)])) or None
    invite = next(each for each in list_invites(project) if each.id == found[0].id.hex())
    return Revoked(**vars(invite), warning=warning)


def read_recovery_key(project: Project) -> str:
    """Returns the key that `init` made, with today's remotes, if it is still on this machine."""
    with project.store.read() as txn:
        path = project.home.recovery_file(Log(txn).team)
        urls = urls_to_share(Log(txn), project.checkout)
    if not path.exists():
        raise MemsyncError(
            "not_found",
            "the recovery key is not on this machine",
            "it is printed only once, by whoever ran `memsync init`",
        )
    return credentials.decode(read_text(path, 1 << 16), "recovery")._replace(remotes=urls).encode()


def forget_recovery_key(project: Project) -> None:
    """Deletes this machine's copy of the recovery key."""
    project.home.recovery_file(replica_of(project).team).unlink(missing_ok=True)


def _pull_before_closing(project: Project, force: bool) -> str | None:
    """Pulls first, since a removal or revocation holds back any work that it has not seen.

    If the pull fails this raises or, with `force`, returns a warning.
    """
    error = pull_latest(project)
    if error is None:
        return None
    if error.code in remotes.REMOVED_CODES:
        raise error
    if not force:
        raise MemsyncError(
            error.code,
            f"nothing was changed, because the pull failed: {error.message}",
            "try again when `memsync pull` works. If it cannot wait, add --force: joins that "
            "have not reached you are then void, and such work waits in `memsync members held`",
        )
    return (
        "the pull failed, so joins that had not reached this replica may be void, and work "
        f"may be held. Run `memsync members held` after the next sync. The cause: {error}"
    )


def _removal_author(project: Project, views: Views, recovery_key: str | None) -> Author:
    """Returns who signs a removal: the recovery key if it is given, or else this device."""
    if recovery_key is None:
        return project.author(views.team)
    given, log = credentials.decode(recovery_key, "recovery"), views.team.log
    if given.team != log.team:
        raise MemsyncError("wrong_team", "that recovery key is another team's", "check it")
    keyring.collect(log, KeyPair(given.seed))
    return Author(log, KeyPair(given.seed))


def _held_id(ids: Collection[str], typed: str) -> str:
    prefix = typed.strip()
    found = [id_ for id_ in ids if prefix and id_.startswith((prefix, prefix.lower()))]
    if prefix in found or len(found) == 1:
        return prefix if prefix in found else found[0]
    raise MemsyncError(
        "ambiguous_id" if found else "unknown_id",
        f"{'several held entries have' if found else 'no held entry has'} "
        f"an id that starts with {typed[:64]!r}",
        "`memsync members held` shows them",
    )


def _access_warnings(views: Views, before: Roster, removed: Sequence[Seat]) -> Iterator[str]:
    """Says which invites and tokens a removal has closed, and which ways back in are left."""
    after, gone = roster_of(views.team.log), {seat.device for seat in removed}
    usable = [invite.id for invite in before.live_invites if invite.expires > now()]
    if closed := [id_.hex()[:8] for id_ in usable if not after.is_live(id_)]:
        yield (
            f"the invites that they made or joined through are revoked: {', '.join(closed)}. "
            "Anyone who has yet to use one needs a new one"
        )
    if still_live := [id_.hex()[:8] for id_ in usable if after.is_live(id_)]:
        yield (
            f"these invites still work: {', '.join(still_live)}. "
            "If they may have seen one, run `memsync invite --revoke ID`"
        )
    if expired := [invite.id.hex()[:8] for invite in expired_invites(after)]:
        yield (
            f"these expired invites for admins are not yours to revoke: {', '.join(expired)}. "
            "Ask their makers to run `memsync sync`, which shuts out any device that joined unseen"
        )
    if bots := [views.team.name(seat.id) for seat in after.tokens_made_by(gone)]:
        yield f"the tokens that they made still work, and they may have copies: {', '.join(bots)}"
    if bots := [views.team.name(s.id) for s in before.tokens_made_by(gone) if s.device in gone]:
        yield (
            f"the tokens that they made no longer work: {', '.join(bots)}. "
            "Make new ones with `memsync token NAME`"
        )
    if any(seat.depth == 1 and seat.invite is None for seat in removed):
        yield "they once had the recovery key. If they kept a copy, only a new team shuts them out"
