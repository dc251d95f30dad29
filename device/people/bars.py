"""A refusal that several doors can raise and lift without asking each other: a disabling or a lockdown."""

import secrets

from palmlock.device.base.models import Model


class Bars(Model):
    """Each refusal is a random token, and lifting takes away only the tokens that this door has seen.

    So a refusal made at the same time on another door still stands, whatever the two clocks say.
    """

    standing: tuple[int, ...] = ()
    lifted: tuple[int, ...] = ()

    def with_another(self) -> "Bars":
        return self.merged(Bars((secrets.randbits(48),)))

    def all_lifted(self) -> "Bars":
        return self.merged(Bars(lifted=self.standing))

    def merged(self, other: "Bars") -> "Bars":
        lifted = {*self.lifted, *other.lifted}
        return Bars(tuple(sorted({*self.standing, *other.standing} - lifted)), tuple(sorted(lifted)))
