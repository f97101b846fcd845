"""Reading a fleet's input: one reader per format, behind :class:`onwing.sources.base.Input`."""
