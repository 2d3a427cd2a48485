"""The `init` and `join` commands."""

from __future__ import annotations

from memsync.cli.inputs import text_of
from memsync.cli.output import Reply, Screen, meter
from memsync.cli.spec import argument, command, option
from memsync.cli.user_hooks import offer_user_hooks
from memsync.entries.read import list_entries
from memsync.team import solo
from memsync.team.join import has_other_team
from memsync.upkeep.status import replica_status
from memsync.words import plural
from memsync.workspace import init_project, join_project

_NAME = option("--name NAME", "What teammates call you. Default: git's user.name.")


@command("init", _NAME, examples=["", "--name ana"])
def init(name: str | None) -> Reply:
    """Set memsync up in this repository, as a team of one.

    It is safe to repeat, and writes nothing into the work tree of a git repository.
    """
    project = init_project(name=name)
    status = replica_status(project)
    in_files = len(list_entries(project, scope="repo"))

    def render(screen: Screen) -> None:
        role = f"{status.name}, {status.role}" if status.role else "not on its team"
        screen.line(("ready ", "bold"), f"in {project.root}; you are {role}")
        if in_files:
            screen.line(
                f"{plural(in_files, 'section')} of its instruction files can be searched now"
            )
        if not status.entries:
            screen.line(('next: memsync add "something worth remembering"', "dim"))

    notes = []
    if has_other_team(project.checkout):
        notes.append(
            "you are on a team for this repository already: `memsync join` goes back to it"
        )
    return Reply({"team": status.team, "device": status.device}, render, notes)


@command(
    "join",
    argument("INVITE", required=False),
    _NAME,
    option("--from BUNDLE", "Read the team from a bundle, not its remotes.", name="bundle"),
    option("--publish", "Share the current text of what you wrote as a team of one."),
    examples=["memsync-invite-… --name ben", "memsync-invite-… --from team.bundle", ""],
)
def join(invite: str | None, name: str | None, bundle: str | None, publish: bool) -> Reply:
    """Join a team and fetch its entries.

    It needs no `init`. What you wrote as a team of one becomes private, unless you publish it.
    A fresh clone of a repository whose team you are on needs no INVITE. An INVITE of - is read
    from standard input. The team's recovery key, given as INVITE, makes you an admin.
    """
    invite = None if invite is None else text_of(invite)
    project = join_project(invite, name=name, bundle=bundle, publish=publish, progress=meter.update)
    status, notes = replica_status(project), []
    with project.reading() as views:
        if count := len(solo.unpublished_entries(views.private)):
            why = (
                "the team has another version or that key, or you may not write them there"
                if publish
                else "`memsync join --publish` shares their current text"
            )
            entries = plural(count, "entry", "entries")
            notes.append(f"{entries} from your team of one stayed private; {why}")
    said = f"as {status.name}, {status.role}: {plural(status.entries, 'entry', 'entries')}"
    reply = Reply(
        {"team": status.team, "device": status.device},
        lambda screen: screen.line(("joined ", "bold"), said),
        notes,
    )
    # A bot has no editor of its own to set up.
    return reply if project.checkout.token else offer_user_hooks(reply, project.root)
