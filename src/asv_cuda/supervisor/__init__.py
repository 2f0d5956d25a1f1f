"""The process between asv-cuda and a user's command.

It starts for every command, so it is imported as a top-level package and uses only quick standard modules.
"""
