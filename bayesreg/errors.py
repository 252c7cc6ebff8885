"""What bayesreg raises and warns with."""


class InputError(ValueError):
    """The user can mend this: the message is one line that names the cause and what to do."""


class FitWarning(UserWarning):
    """A result was returned, and there is something to know before relying on it."""
