"""Reads other memory tools' stores.

`discovery` recognises them. `ai_memory`, `basic_memory`, `memex` and `memix` each read one tool's
into the value in `memory`, with the help of `pages`, `links` and `dates`.
"""
