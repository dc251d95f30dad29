"""Control commands that exist only on a simulated clock."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta

from palmlock.device.control.arguments import Arguments
from palmlock.device.control.conversation import Conversation, Handler
from palmlock.hal.clock import TimeSource
from palmlock.hal.mock.clock import MockClock

_TEN_YEARS_S = 10 * 366 * 86_400


class _Advance(Arguments):
    seconds: Annotated[float, Meta(ge=0, le=_TEN_YEARS_S)]


class _Disturb(Arguments):
    step_s: Annotated[float, Meta(ge=-_TEN_YEARS_S, le=_TEN_YEARS_S)] = 0
    source: TimeSource | None = None


def clock_commands(clock: MockClock, catch_up: Callable[[], None]) -> dict[str, Handler]:
    def advance(conversation: Conversation) -> object:
        clock.advance(_Advance.of(conversation.arguments).seconds)
        catch_up()
        return {"time_s": clock.monotonic_s()}

    def disturb(conversation: Conversation) -> object:
        wanted = _Disturb.of(conversation.arguments)
        clock.set_source(wanted.source or clock.source())
        clock.step_wall(wanted.step_s)
        catch_up()
        return {"wall_s": clock.wall_s(), "source": clock.source()}

    return {"mock_advance": advance, "mock_clock": disturb}
