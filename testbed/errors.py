"""The failures that users see as a message, each saying what happened and what to do."""


class InputError(Exception):
    """Bad input, one fault per argument. The command exits with status 2."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class RunError(Exception):
    """Sound input that could not be carried out. The command exits with status 1."""


class MachineError(RunError):
    """A machine cannot be started, reached or used, whatever the trial."""


class TrialError(RunError):
    """One attempt at a trial broke down. Another attempt may succeed."""
