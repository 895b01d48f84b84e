class SetupError(Exception):
    """Something that the operator must put right. The message names the cause and the fix."""


class UnreachableError(SetupError):
    """A command cannot tell, because the part that knows does not answer."""
