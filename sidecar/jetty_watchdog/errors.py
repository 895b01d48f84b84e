class SetupError(Exception):
    """Something that the operator must put right. The message names the cause and the fix."""
