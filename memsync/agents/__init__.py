"""Local agents that look at changes to the code, and the code that runs them.

The agents only read. Each is a module or package with a `run` function: `intent.py`, `imports.py`,
`security.py`, `signatures/`, `decisions/` and `conventions/`. `agent.py` defines what `run` takes
and returns, `registry.py` lists the agents, and `rulebook.py` reads their rules from `rules/`.

The rest runs them and stores what they find:

    manual.py       starts a run when a user asks for one
    triggers.py     starts a run after a save, a commit, a new session or an interval
    runner.py       calls the agents, and keeps one's failure from stopping the others
    proposals.py    turns findings into proposals, weighted by past reviews (`verdicts.py`)
    warnings.py     turns findings into warnings, which `baselines.py` keeps open across commits
    run_state.py    is the file in which runs remember one another
    uncommitted.py  caches the intent agent's summary for context packets
"""
