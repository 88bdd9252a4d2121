"""The command line: one thin module for each command, loaded only when it is run.

`app` dispatches and turns errors into exit codes; `options` and `output` are shared by all.
"""
