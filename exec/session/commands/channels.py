"""LISTEN, UNLISTEN and NOTIFY."""

from ....planner.parse import syntax as s
from ...commands.results import Done
from ..execution import Execution


def listen(command: s.Listen, context: Execution) -> Done:
    context.state.mailbox.listen(command.channel)
    return Done("LISTEN")


def unlisten(command: s.Unlisten, context: Execution) -> Done:
    context.state.mailbox.unlisten(command.channel)
    return Done("UNLISTEN")


def notify(command: s.Notify, context: Execution) -> Done:
    context.state.mailbox.notify(command.channel, command.payload)
    return Done("NOTIFY")
