"""The commands, by job. Each imports what it needs itself, so that ``--help`` is instant."""
